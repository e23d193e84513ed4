# The node's parameters, at their defaults. Copy this file, and start with params_file:=your_copy.yaml.
/**:
  ros__parameters:
    # A weights file: one of ours, or one of NVIDIA's UCN checkpoints. Empty means the bundled ucn-lite.
    weights: ""
    # auto (the GPU if there is one), cpu, cuda or cuda:N.
    device: auto
    # auto (16 bits where that is faster), float32, bfloat16 or float16.
    precision: auto
    # How BatchNorm follows the camera. continual can be left on; see docs/adaptation.md for the others.
    adapt: continual
    # The share of the time that one core may spend learning. It can be changed while the node runs.
    adapt_budget: 0.15
    # Learn nothing for now. What was learned stays. ~/set_adaptation sets this too.
    adapt_paused: false
    # Zoom in on each mask with a second network. Several times slower, so it suits one frame for each pick.
    refine: false
    # The second network's weights. Empty means the bundled ones.
    refine_weights: ""
    # Drop masks with less than this share of valid depth. UCN uses 0.8, which also erases glass.
    min_valid_depth: 0.0
    # The frame for 3D results, looked up through tf2 at each image's stamp. Empty means the camera's own.
    target_frame: ""
    # Keep only objects whose centroid is in this box of that frame: least x, y, z, then greatest. Zeros mean all.
    workspace: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    # Keep only objects this many metres from the camera.
    min_depth: 0.0
    max_depth: 100.0
    # The robot's own body: a picture that is not black there, or such a mask for each frame on the topic ignore_mask.
    ignore_file: ""
    use_ignore_topic: false
    # Segment only when ~/segment is called.
    on_demand: false
    # The most frames a second. 0 means as many as come.
    max_rate: 0.0
    # Where ~/save_adaptation writes and ~/load_adaptation reads. If the file exists, the node carries on from it.
    state_file: ""
    # CPU threads for a frame. 0 means half the cores, up to 4, which leaves the rest to the robot.
    threads: 0
    # image_transport's suffix for each image topic: raw or compressed, and for depth also compressedDepth.
    color_transport: raw
    depth_transport: raw
    # Read an organised PointCloud2 from the topic points, for a camera that publishes no images.
    use_points: false
    # Also publish seg_label, seg_label_refined and seg_image, for consumers of the UCN node.
    ucn_topics: false
    # The most that colour and depth stamps may differ, in seconds.
    max_pair_gap: 0.05
    # Configure and activate at start. Turn it off under a lifecycle manager.
    autostart: true
