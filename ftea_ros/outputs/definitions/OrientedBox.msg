# A box around an object's visible surface, in metres. Position and size are NaN if the object has no depth.
geometry_msgs/Pose center
geometry_msgs/Vector3 size
