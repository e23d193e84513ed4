def learn(segmenter, frames):
    for frame in frames:
        segmenter.segment(frame)
        status = segmenter.adapt()
    return status
