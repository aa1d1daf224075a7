"""Pass arrays from NumPy to torch and back, as every data loader does."""

import numpy as np
import torch

wave = np.sin(np.arange(1600, dtype=np.float32))
spectrum = torch.fft.rfft(torch.from_numpy(wave)).abs().numpy()
np.testing.assert_allclose(spectrum, np.abs(np.fft.rfft(wave)), atol=1e-2)
np.testing.assert_array_equal(np.asarray(torch.as_tensor(wave[::2])), wave[::2])
assert torch.tensor([np.int64(3), np.int64(5)]).tolist() == [3, 5]
assert torch.utils.data.default_collate([wave, wave]).shape == (2, 1600)
