"""Where one episode differs from some others, and when. It needs no model.

`episodes` and `course` make an episode small. A `Reference` holds some episodes, and knows what is usual in them: of
a camera (`reference`, `streams`, `delays`) and of the state (`ranges`, `drives`). `compare` measures one more episode
against it, and `cameras`, `drift`, `timing`, `state` and `joints` turn what it measured into verdicts.
For `probes rig`, `recording` compares today's episodes with training's. `checks.audit` compares a dataset's own.
"""
