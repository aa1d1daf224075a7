import json
import sys
from pathlib import Path

import numpy as np

out, last_word = Path(sys.argv[1]), (sys.argv[2:] or ["mat"])[0]
(out / "hyps.txt").write_text(f"utt-1 the cat sat on the {last_word}\nutt-2 hello\n")
(out / "scores.json").write_text(json.dumps({"wer": 0.25}))
(out / "plot.png").write_text(last_word)
np.save(out / "features.npy", np.linspace(0, 1, 60, dtype=np.float32))
print("loss 1.5")
