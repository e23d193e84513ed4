# The objects in one frame. The header is the colour image's, and 3D values are in its frame.
std_msgs/Header header
Instance[] instances
float64[4] support_plane   # a x + b y + c z + d is the height above what the objects rest on; NaN if unknown
