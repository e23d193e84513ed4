# What adaptation is doing. Measurements are those of the last update, and 0 before the first.
std_msgs/Header header
string recipe
string state          # off, paused, waiting, adapting, skipped, rolled back or finished
string reason         # why it did not learn, or rolled back
uint64 steps          # updates so far
float32 neo           # bits
float32 ckd           # nats
float32 shift         # symmetric KL divergence of the frame's BatchNorm statistics from the source's
float32 beta          # the camera's share in the statistics in use
float32 kept_pixels   # the share of the frame that the losses were drawn from
float32 distance      # root mean square change of the weights that learn, from the source
uint32 resets         # those asked for, and the guard's rollbacks
float32 segment_ms    # the last frame, from messages to masks
float32 adapt_ms      # the processor time of the last update
