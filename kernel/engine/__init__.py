"""The training engine. Its speed comes from not repeating work:

1. `cache` runs the frozen layers once for all arms, seeds and steps, and once per shared prefix.
2. `batches` lays tokens out flat, with no padding, and a question's options as one tree over its prompt.
3. `pack` takes many runs through the frozen layers together, and their mechanisms through one vmap.
4. `stepping` replays the step as a CUDA graph, and `backbone` compiles it when the sweep repays that.

`sweep.run` is the way in. `reference` is the plain loop that it must agree with.
"""
