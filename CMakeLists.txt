# Builds the messages. colcon also installs the Python code from here; pip (setup.py) does that itself.
cmake_minimum_required(VERSION 3.21)
project(ftea_ros C CXX)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

# PyPI's ROS packages name include folders of the machine that built them, which CMake refuses.
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "__rosidl_generator_py$")
foreach(target IN LISTS imported)
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  if(folders)
    list(FILTER folders EXCLUDE REGEX "^/opt/(python|_internal)")
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
  endif()
endforeach()

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/AdaptationStatus.msg
  msg/Instance.msg
  msg/InstanceArray.msg
  msg/OrientedBox.msg
  srv/Segment.srv
  DEPENDENCIES geometry_msgs sensor_msgs std_msgs
)

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(PROGRAMS scripts/player scripts/segmenter DESTINATION lib/${PROJECT_NAME})

if(NOT FTEA_PIP_BUILD)
  # ament_python_install_package would clash with the target that the generated messages have of this name.
  ament_get_python_install_dir(python_dir)
  install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${python_dir}/${PROJECT_NAME}
    PATTERN __pycache__ EXCLUDE PATTERN msg EXCLUDE PATTERN srv EXCLUDE PATTERN "*.so" EXCLUDE)
  install(PROGRAMS scripts/ftea DESTINATION bin)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
