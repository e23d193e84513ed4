# The objects in one frame. The header is the colour image's, and 3D values are in its frame.
std_msgs/Header header
Instance[] instances
