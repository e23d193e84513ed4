# The objects in one frame. The stamp is the colour image's. 3D values are in the header's frame: the image's, or target_frame.
std_msgs/Header header
Instance[] instances
float64[4] support_plane   # a x + b y + c z + d is the height above what the objects rest on; NaN if unknown
