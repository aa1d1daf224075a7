"""Small faults in NeMo's own code, for ``--inject``."""


def in_nemo():
    from nemo.collections.asr.parts.numba.rnnt_loss.utils.cpu_utils import cpu_rnnt
    from nemo.collections.asr.parts.numba.rnnt_loss.utils.cuda_utils import gpu_rnnt_kernel
    from nemo.collections.asr.parts.preprocessing import features
    from numba import config

    features.CONSTANT *= 100  # what it adds to each standard deviation

    log_sum_exp = cpu_rnnt.log_sum_exp
    cpu_rnnt.log_sum_exp = lambda a, b: log_sum_exp(a, b) + 1e-3

    if config.ENABLE_CUDASIM:
        logp = gpu_rnnt_kernel.logp
        gpu_rnnt_kernel.logp = lambda *arguments: logp(*arguments) - 1e-3
