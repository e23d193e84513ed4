"""Everything that needs ROS 2."""
