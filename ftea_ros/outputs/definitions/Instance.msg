# One object.
uint16 id                          # its value in the label image
float32 score                      # 0 to 1
sensor_msgs/RegionOfInterest box   # in the colour image
uint32 area                        # pixels
float32 valid_depth                # the share of its pixels that have depth
geometry_msgs/Point centroid       # of the visible surface, in metres; NaN if it has no depth
OrientedBox oriented_box
