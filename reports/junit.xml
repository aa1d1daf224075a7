<?xml version="1.0" encoding="utf-8"?>
<testsuites name="speech stack harness">
<testsuite name="torch1.13-k2" timestamp="2026-12-25T10:41:18+00:00" tests="569" failures="0" errors="0" skipped="265">
  <properties><property name="verdict" value="works"></property><property name="hardware" value="AMD EPYC, no GPU"></property><property name="python" value="3.10.13"></property><property name="numpy" value="1.23.5"></property><property name="torch" value="1.13.1+cu117"></property><property name="cuda" value="11.7"></property><property name="numba" value="0.56.4"></property><property name="k2" value="1.23.4"></property><property name="torchaudio" value="0.13.1+cu117"></property></properties>
  <testcase classname="torch1.13-k2.features" name="test_pipeline.py::test_stage[features] on cpu" time="1.96"></testcase>
  <testcase classname="torch1.13-k2.features" name="test_pipeline.py::test_stage[features] on cpu-scalar (stand-in)" time="1.92"></testcase>
  <testcase classname="torch1.13-k2.features" name="test_pipeline.py::test_stage[features] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.features" name="test_pipeline.py::test_stage[features] on fake-device (stand-in)" time="2.07"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.specaugment" name="test_pipeline.py::test_stage[specaugment] on cpu" time="1.64"></testcase>
  <testcase classname="torch1.13-k2.specaugment" name="test_pipeline.py::test_stage[specaugment] on cpu-scalar (stand-in)" time="1.27"></testcase>
  <testcase classname="torch1.13-k2.specaugment" name="test_pipeline.py::test_stage[specaugment] on cudasim (stand-in)" time="3.29"></testcase>
  <testcase classname="torch1.13-k2.specaugment" name="test_pipeline.py::test_stage[specaugment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.encoder" name="test_pipeline.py::test_stage[encoder] on cpu" time="0.11"></testcase>
  <testcase classname="torch1.13-k2.encoder" name="test_pipeline.py::test_stage[encoder] on cpu-scalar (stand-in)" time="0.16"></testcase>
  <testcase classname="torch1.13-k2.encoder" name="test_pipeline.py::test_stage[encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.encoder" name="test_pipeline.py::test_stage[encoder] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.encoder" name="test_pipeline.py::test_stage[encoder] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.encoder" name="test_pipeline.py::test_stage[encoder] on cpu+fp16" time="0.02"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.13-k2.encoder" name="test_pipeline.py::test_stage[encoder] on cpu+bf16" time="0.39"></testcase>
  <testcase classname="torch1.13-k2.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cpu" time="0.05"></testcase>
  <testcase classname="torch1.13-k2.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cpu-scalar (stand-in)" time="0.05"></testcase>
  <testcase classname="torch1.13-k2.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on fake-device (stand-in)" time="0.02"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cpu+fp16" time="0.02"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.13-k2.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cpu+bf16" time="0.11"></testcase>
  <testcase classname="torch1.13-k2.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cpu" time="0.08"></testcase>
  <testcase classname="torch1.13-k2.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cpu-scalar (stand-in)" time="0.08"></testcase>
  <testcase classname="torch1.13-k2.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cpu+fp16" time="0.01"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.13-k2.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cpu+bf16" time="0.09"></testcase>
  <testcase classname="torch1.13-k2.heads" name="test_pipeline.py::test_stage[heads] on cpu" time="0.08"></testcase>
  <testcase classname="torch1.13-k2.heads" name="test_pipeline.py::test_stage[heads] on cpu-scalar (stand-in)" time="0.07"></testcase>
  <testcase classname="torch1.13-k2.heads" name="test_pipeline.py::test_stage[heads] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.heads" name="test_pipeline.py::test_stage[heads] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.heads" name="test_pipeline.py::test_stage[heads] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.heads" name="test_pipeline.py::test_stage[heads] on cpu+fp16" time="0.07"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.13-k2.heads" name="test_pipeline.py::test_stage[heads] on cpu+bf16" time="0.05"></testcase>
  <testcase classname="torch1.13-k2.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cpu-scalar (stand-in)" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cpu+fp16" time="0.01"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.13-k2.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cpu+bf16" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cpu-scalar (stand-in)" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cpu+fp16" time="0.01"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.13-k2.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cpu+bf16" time="0.05"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_pipeline.py::test_stage[ctc-loss] on cpu" time="0.03"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_pipeline.py::test_stage[ctc-loss] on cpu-scalar (stand-in)" time="0.03"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_pipeline.py::test_stage[ctc-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_pipeline.py::test_stage[ctc-loss] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_pipeline.py::test_stage[ctc-loss-cudnn] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_pipeline.py::test_stage[ctc-loss-cudnn] on cpu-scalar (stand-in)" time="0.03"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_pipeline.py::test_stage[ctc-loss-cudnn] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_pipeline.py::test_stage[ctc-loss-cudnn] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_pipeline.py::test_stage[k2-ctc-loss] on cpu" time="0.09"></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_pipeline.py::test_stage[k2-ctc-loss] on cpu-scalar (stand-in)" time="0.07"></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_pipeline.py::test_stage[k2-ctc-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-mmi-loss" name="test_pipeline.py::test_stage[k2-mmi-loss] on cpu" time="0.62"></testcase>
  <testcase classname="torch1.13-k2.k2-mmi-loss" name="test_pipeline.py::test_stage[k2-mmi-loss] on cpu-scalar (stand-in)" time="0.42"></testcase>
  <testcase classname="torch1.13-k2.k2-mmi-loss" name="test_pipeline.py::test_stage[k2-mmi-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_pipeline.py::test_stage[k2-rnnt-loss] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_pipeline.py::test_stage[k2-rnnt-loss] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_pipeline.py::test_stage[k2-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_pipeline.py::test_stage[numba-rnnt-loss] on cpu" time="0.76"></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_pipeline.py::test_stage[numba-rnnt-loss] on cpu-scalar (stand-in)" time="0.69"></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_pipeline.py::test_stage[numba-rnnt-loss] on cudasim (stand-in)" time="0.48"></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_pipeline.py::test_stage[numba-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_pipeline.py::test_stage[torchaudio-rnnt-loss] on cpu" time="0.08"></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_pipeline.py::test_stage[torchaudio-rnnt-loss] on cpu-scalar (stand-in)" time="0.08"></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_pipeline.py::test_stage[torchaudio-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.backward" name="test_pipeline.py::test_stage[backward] on cpu" time="0.24"></testcase>
  <testcase classname="torch1.13-k2.backward" name="test_pipeline.py::test_stage[backward] on cpu-scalar (stand-in)" time="0.25"></testcase>
  <testcase classname="torch1.13-k2.backward" name="test_pipeline.py::test_stage[backward] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.backward" name="test_pipeline.py::test_stage[backward] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.backward" name="test_pipeline.py::test_stage[backward] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.backward" name="test_pipeline.py::test_stage[backward] on cpu+fp16" time="0.02"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.13-k2.backward" name="test_pipeline.py::test_stage[backward] on cpu+bf16" time="1.39"></testcase>
  <testcase classname="torch1.13-k2.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cpu" time="1.08"></testcase>
  <testcase classname="torch1.13-k2.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cpu-scalar (stand-in)" time="0.76"></testcase>
  <testcase classname="torch1.13-k2.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cpu+fp16" time="0.02"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cpu+bf16" time="4.78"></testcase>
  <testcase classname="torch1.13-k2.optimizer" name="test_pipeline.py::test_stage[optimizer] on cpu" time="0.05"></testcase>
  <testcase classname="torch1.13-k2.optimizer" name="test_pipeline.py::test_stage[optimizer] on cpu-scalar (stand-in)" time="0.05"></testcase>
  <testcase classname="torch1.13-k2.optimizer" name="test_pipeline.py::test_stage[optimizer] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.optimizer" name="test_pipeline.py::test_stage[optimizer] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.training-loop" name="test_pipeline.py::test_stage[training-loop] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.training-loop" name="test_pipeline.py::test_stage[training-loop] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.training-loop" name="test_pipeline.py::test_stage[training-loop] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.training-loop" name="test_pipeline.py::test_stage[training-loop] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.batch-types" name="test_pipeline.py::test_stage[batch-types] on cpu" time="0.16"></testcase>
  <testcase classname="torch1.13-k2.batch-types" name="test_pipeline.py::test_stage[batch-types] on cpu-scalar (stand-in)" time="0.16"></testcase>
  <testcase classname="torch1.13-k2.batch-types" name="test_pipeline.py::test_stage[batch-types] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cpu" time="0.01"><skipped message="not run: this torch has no gradient scaler on the CPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cpu-scalar (stand-in)" time="0.01"><skipped message="not run: this torch has no gradient scaler on the CPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cpu+fp16" time="0.01"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.13-k2.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cpu+bf16" time="0.01"><skipped message="not run: this torch has no gradient scaler on the CPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.checkpoint" name="test_pipeline.py::test_stage[checkpoint] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.checkpoint" name="test_pipeline.py::test_stage[checkpoint] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.checkpoint" name="test_pipeline.py::test_stage[checkpoint] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.data-parallel" name="test_pipeline.py::test_stage[data-parallel] on cpu" time="0.03"></testcase>
  <testcase classname="torch1.13-k2.data-parallel" name="test_pipeline.py::test_stage[data-parallel] on cpu-scalar (stand-in)" time="0.03"></testcase>
  <testcase classname="torch1.13-k2.data-parallel" name="test_pipeline.py::test_stage[data-parallel] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ddp" name="test_pipeline.py::test_stage[ddp] on cpu" time="4.16"></testcase>
  <testcase classname="torch1.13-k2.ddp" name="test_pipeline.py::test_stage[ddp] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.lightning" name="test_pipeline.py::test_stage[lightning] on cpu" time="0.63"></testcase>
  <testcase classname="torch1.13-k2.lightning" name="test_pipeline.py::test_stage[lightning] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-greedy" name="test_pipeline.py::test_stage[ctc-greedy] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.ctc-greedy" name="test_pipeline.py::test_stage[ctc-greedy] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.ctc-greedy" name="test_pipeline.py::test_stage[ctc-greedy] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-greedy" name="test_pipeline.py::test_stage[ctc-greedy] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-prefix-search" name="test_pipeline.py::test_stage[ctc-prefix-search] on cpu" time="0.08"></testcase>
  <testcase classname="torch1.13-k2.ctc-prefix-search" name="test_pipeline.py::test_stage[ctc-prefix-search] on cpu-scalar (stand-in)" time="0.17"></testcase>
  <testcase classname="torch1.13-k2.ctc-prefix-search" name="test_pipeline.py::test_stage[ctc-prefix-search] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-prefix-search" name="test_pipeline.py::test_stage[ctc-prefix-search] on fake-device (stand-in)" time="0.02"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.transducer-greedy" name="test_pipeline.py::test_stage[transducer-greedy] on cpu" time="0.1"></testcase>
  <testcase classname="torch1.13-k2.transducer-greedy" name="test_pipeline.py::test_stage[transducer-greedy] on cpu-scalar (stand-in)" time="0.1"></testcase>
  <testcase classname="torch1.13-k2.transducer-greedy" name="test_pipeline.py::test_stage[transducer-greedy] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.transducer-greedy" name="test_pipeline.py::test_stage[transducer-greedy] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.modified-beam-search" name="test_pipeline.py::test_stage[modified-beam-search] on cpu" time="0.13"></testcase>
  <testcase classname="torch1.13-k2.modified-beam-search" name="test_pipeline.py::test_stage[modified-beam-search] on cpu-scalar (stand-in)" time="0.17"></testcase>
  <testcase classname="torch1.13-k2.modified-beam-search" name="test_pipeline.py::test_stage[modified-beam-search] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.modified-beam-search" name="test_pipeline.py::test_stage[modified-beam-search] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-hlg-decode" name="test_pipeline.py::test_stage[k2-hlg-decode] on cpu" time="0.22"></testcase>
  <testcase classname="torch1.13-k2.k2-hlg-decode" name="test_pipeline.py::test_stage[k2-hlg-decode] on cpu-scalar (stand-in)" time="0.36"></testcase>
  <testcase classname="torch1.13-k2.k2-hlg-decode" name="test_pipeline.py::test_stage[k2-hlg-decode] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-rescoring" name="test_pipeline.py::test_stage[k2-rescoring] on cpu" time="0.21"></testcase>
  <testcase classname="torch1.13-k2.k2-rescoring" name="test_pipeline.py::test_stage[k2-rescoring] on cpu-scalar (stand-in)" time="0.24"></testcase>
  <testcase classname="torch1.13-k2.k2-rescoring" name="test_pipeline.py::test_stage[k2-rescoring] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-fast-beam-search" name="test_pipeline.py::test_stage[k2-fast-beam-search] on cpu" time="0.82"></testcase>
  <testcase classname="torch1.13-k2.k2-fast-beam-search" name="test_pipeline.py::test_stage[k2-fast-beam-search] on cpu-scalar (stand-in)" time="1.11"></testcase>
  <testcase classname="torch1.13-k2.k2-fast-beam-search" name="test_pipeline.py::test_stage[k2-fast-beam-search] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-nbest" name="test_pipeline.py::test_stage[k2-nbest] on cpu" time="1.39"></testcase>
  <testcase classname="torch1.13-k2.k2-nbest" name="test_pipeline.py::test_stage[k2-nbest] on cpu-scalar (stand-in)" time="1.34"></testcase>
  <testcase classname="torch1.13-k2.k2-nbest" name="test_pipeline.py::test_stage[k2-nbest] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-alignment" name="test_pipeline.py::test_stage[k2-alignment] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.k2-alignment" name="test_pipeline.py::test_stage[k2-alignment] on cpu-scalar (stand-in)" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.k2-alignment" name="test_pipeline.py::test_stage[k2-alignment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.torchaudio-alignment" name="test_pipeline.py::test_stage[torchaudio-alignment] on cpu" time="0.02"><skipped message="not run: this torchaudio has no forced_align"></skipped></testcase>
  <testcase classname="torch1.13-k2.torchaudio-alignment" name="test_pipeline.py::test_stage[torchaudio-alignment] on cpu-scalar (stand-in)" time="0.07"><skipped message="not run: this torchaudio has no forced_align"></skipped></testcase>
  <testcase classname="torch1.13-k2.torchaudio-alignment" name="test_pipeline.py::test_stage[torchaudio-alignment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.audio-io" name="test_audio.py::test_soundfile[wav] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.audio-io" name="test_audio.py::test_soundfile[flac] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.audio-io" name="test_audio.py::test_torchaudio[wav-sox] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.audio-io" name="test_audio.py::test_torchaudio[wav-soundfile] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.audio-io" name="test_audio.py::test_torchaudio[wav-ffmpeg] on cpu" time="0.01"><skipped message="not run: this torchaudio has no ffmpeg backend"></skipped></testcase>
  <testcase classname="torch1.13-k2.audio-io" name="test_audio.py::test_torchaudio[wav-torchcodec] on cpu" time="0.01"><skipped message="not run: this torchaudio has no torchcodec backend"></skipped></testcase>
  <testcase classname="torch1.13-k2.audio-io" name="test_audio.py::test_torchaudio[flac-sox] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.audio-io" name="test_audio.py::test_torchaudio[flac-soundfile] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.audio-io" name="test_audio.py::test_torchaudio[flac-ffmpeg] on cpu" time="0.01"><skipped message="not run: this torchaudio has no ffmpeg backend"></skipped></testcase>
  <testcase classname="torch1.13-k2.audio-io" name="test_audio.py::test_torchaudio[flac-torchcodec] on cpu" time="0.01"><skipped message="not run: this torchaudio has no torchcodec backend"></skipped></testcase>
  <testcase classname="torch1.13-k2.kernel-dispatch" name="test_kernel_toolchain.py::test_launch_shapes on cpu" time="0.06"></testcase>
  <testcase classname="torch1.13-k2.kernel-ptx" name="test_kernel_toolchain.py::test_ptx on cpu" time="0.01"><skipped message="not run: Numba finds no NVVM"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-batch] on cpu" time="0.01"><skipped message="not run: above batch 65,534, the library's indexes overflow by design"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-frames] on cpu" time="0.01"><skipped message="not run: above frames 65,534, the library's indexes overflow by design"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-vocabulary] on cpu" time="0.01"><skipped message="not run: above vocabulary 65,534, the library's indexes overflow by design"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_beyond_the_librarys_limit[torchaudio-rnnt-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.features" name="test_properties.py::test_property[features-referee] on cpu" time="1.28"></testcase>
  <testcase classname="torch1.13-k2.features" name="test_properties.py::test_property[features-referee] on cpu-scalar (stand-in)" time="0.79"></testcase>
  <testcase classname="torch1.13-k2.features" name="test_properties.py::test_property[features-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.features" name="test_properties.py::test_property[features-referee] on fake-device (stand-in)" time="0.02"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.specaugment" name="test_properties.py::test_property[specaugment-referee] on cpu" time="0.26"></testcase>
  <testcase classname="torch1.13-k2.specaugment" name="test_properties.py::test_property[specaugment-referee] on cpu-scalar (stand-in)" time="0.25"></testcase>
  <testcase classname="torch1.13-k2.specaugment" name="test_properties.py::test_property[specaugment-referee] on cudasim (stand-in)" time="0.73"></testcase>
  <testcase classname="torch1.13-k2.specaugment" name="test_properties.py::test_property[specaugment-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.label-smoothing" name="test_properties.py::test_property[label-smoothing-referee] on cpu" time="0.31"></testcase>
  <testcase classname="torch1.13-k2.label-smoothing" name="test_properties.py::test_property[label-smoothing-referee] on cpu-scalar (stand-in)" time="0.34"></testcase>
  <testcase classname="torch1.13-k2.label-smoothing" name="test_properties.py::test_property[label-smoothing-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.label-smoothing" name="test_properties.py::test_property[label-smoothing-referee] on fake-device (stand-in)" time="0.02"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_properties.py::test_property[ctc-loss-referee] on cpu" time="0.53"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_properties.py::test_property[ctc-loss-referee] on cpu-scalar (stand-in)" time="0.55"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_properties.py::test_property[ctc-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_properties.py::test_property[ctc-loss-referee] on fake-device (stand-in)" time="0.03"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-referee] on cpu" time="0.56"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-referee] on cpu-scalar (stand-in)" time="0.63"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-referee] on fake-device (stand-in)" time="0.03"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-referee] on cpu" time="0.44"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-referee] on cpu-scalar (stand-in)" time="0.4"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-referee] on fake-device (stand-in)" time="0.09"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-referee] on cpu" time="0.51"></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-referee] on cpu-scalar (stand-in)" time="0.67"></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-referee] on cpu" time="1.02"></testcase>
  <testcase classname="torch1.13-k2.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-referee] on cpu-scalar (stand-in)" time="1.08"></testcase>
  <testcase classname="torch1.13-k2.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-referee] on cpu" time="0.49"></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-referee] on cpu-scalar (stand-in)" time="0.52"></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-simple-loss" name="test_properties.py::test_property[k2-simple-loss-referee] on cpu" time="0.47"></testcase>
  <testcase classname="torch1.13-k2.k2-simple-loss" name="test_properties.py::test_property[k2-simple-loss-referee] on cpu-scalar (stand-in)" time="0.53"></testcase>
  <testcase classname="torch1.13-k2.k2-simple-loss" name="test_properties.py::test_property[k2-simple-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-pruned-loss" name="test_properties.py::test_property[k2-pruned-loss-referee] on cpu" time="0.66"></testcase>
  <testcase classname="torch1.13-k2.k2-pruned-loss" name="test_properties.py::test_property[k2-pruned-loss-referee] on cpu-scalar (stand-in)" time="0.6"></testcase>
  <testcase classname="torch1.13-k2.k2-pruned-loss" name="test_properties.py::test_property[k2-pruned-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-referee] on cpu" time="0.33"></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-referee] on cpu-scalar (stand-in)" time="0.29"></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-referee] on cudasim (stand-in)" time="2.23"></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-referee] on cpu" time="0.29"></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-referee] on cpu-scalar (stand-in)" time="0.29"></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_properties.py::test_property[k2-connect-referee] on cpu" time="0.47"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_properties.py::test_property[k2-connect-referee] on cpu-scalar (stand-in)" time="0.55"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_properties.py::test_property[k2-connect-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-referee] on cpu" time="0.62"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-referee] on cpu-scalar (stand-in)" time="0.49"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-referee] on cpu" time="0.46"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-referee] on cpu-scalar (stand-in)" time="0.55"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_properties.py::test_property[k2-scores-referee] on cpu" time="0.74"></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_properties.py::test_property[k2-scores-referee] on cpu-scalar (stand-in)" time="0.74"></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_properties.py::test_property[k2-scores-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_properties.py::test_property[k2-invert-referee] on cpu" time="0.65"></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_properties.py::test_property[k2-invert-referee] on cpu-scalar (stand-in)" time="0.72"></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_properties.py::test_property[k2-invert-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-intersect" name="test_properties.py::test_property[k2-intersect-referee] on cpu" time="1.01"></testcase>
  <testcase classname="torch1.13-k2.k2-intersect" name="test_properties.py::test_property[k2-intersect-referee] on cpu-scalar (stand-in)" time="1.07"></testcase>
  <testcase classname="torch1.13-k2.k2-intersect" name="test_properties.py::test_property[k2-intersect-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_properties.py::test_property[k2-save-load-referee] on cpu" time="0.54"></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_properties.py::test_property[k2-save-load-referee] on cpu-scalar (stand-in)" time="0.44"></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_properties.py::test_property[k2-save-load-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.features" name="test_properties.py::test_property[features-order] on cpu" time="1.47"></testcase>
  <testcase classname="torch1.13-k2.features" name="test_properties.py::test_property[features-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.specaugment" name="test_properties.py::test_property[specaugment-order] on cpu" time="0.24"></testcase>
  <testcase classname="torch1.13-k2.specaugment" name="test_properties.py::test_property[specaugment-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.label-smoothing" name="test_properties.py::test_property[label-smoothing-order] on cpu" time="0.28"></testcase>
  <testcase classname="torch1.13-k2.label-smoothing" name="test_properties.py::test_property[label-smoothing-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_properties.py::test_property[ctc-loss-order] on cpu" time="0.43"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_properties.py::test_property[ctc-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-order] on cpu" time="0.49"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-order] on cpu" time="0.36"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-order] on cpu" time="0.63"></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-order] on cpu" time="1.22"></testcase>
  <testcase classname="torch1.13-k2.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-order] on cpu" time="0.61"></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-simple-loss" name="test_properties.py::test_property[k2-simple-loss-order] on cpu" time="0.68"></testcase>
  <testcase classname="torch1.13-k2.k2-simple-loss" name="test_properties.py::test_property[k2-simple-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-pruned-loss" name="test_properties.py::test_property[k2-pruned-loss-order] on cpu" time="0.82"></testcase>
  <testcase classname="torch1.13-k2.k2-pruned-loss" name="test_properties.py::test_property[k2-pruned-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-order] on cpu" time="0.47"></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-order] on cpu" time="0.59"></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_properties.py::test_property[k2-connect-order] on cpu" time="0.71"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_properties.py::test_property[k2-connect-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-order] on cpu" time="0.74"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-order] on cpu" time="0.71"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_properties.py::test_property[k2-scores-order] on cpu" time="0.85"></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_properties.py::test_property[k2-scores-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_properties.py::test_property[k2-invert-order] on cpu" time="0.71"></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_properties.py::test_property[k2-invert-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-intersect" name="test_properties.py::test_property[k2-intersect-order] on cpu" time="1.06"></testcase>
  <testcase classname="torch1.13-k2.k2-intersect" name="test_properties.py::test_property[k2-intersect-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_properties.py::test_property[k2-save-load-order] on cpu" time="0.71"></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_properties.py::test_property[k2-save-load-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_properties.py::test_property[ctc-loss-padding] on cpu" time="0.74"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_properties.py::test_property[ctc-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-padding] on cpu" time="0.77"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-padding] on cpu" time="0.67"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-padding] on cpu" time="0.85"></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-padding] on cpu" time="1.4"></testcase>
  <testcase classname="torch1.13-k2.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-padding] on cpu" time="0.64"></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-padding] on cpu" time="0.53"></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-padding] on cpu" time="0.55"></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_properties.py::test_property[k2-connect-totals] on cpu" time="0.53"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_properties.py::test_property[k2-connect-totals] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-totals] on cpu" time="0.61"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-totals] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-totals] on cpu" time="0.63"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-totals] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_properties.py::test_property[k2-invert-totals] on cpu" time="0.54"></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_properties.py::test_property[k2-invert-totals] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.features" name="test_pipeline.py::test_repeated[features] on cpu" time="0.24"></testcase>
  <testcase classname="torch1.13-k2.features" name="test_pipeline.py::test_repeated[features] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.specaugment" name="test_pipeline.py::test_repeated[specaugment] on cpu" time="0.11"></testcase>
  <testcase classname="torch1.13-k2.specaugment" name="test_pipeline.py::test_repeated[specaugment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.encoder" name="test_pipeline.py::test_repeated[encoder] on cpu" time="0.19"></testcase>
  <testcase classname="torch1.13-k2.encoder" name="test_pipeline.py::test_repeated[encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.streaming-encoder" name="test_pipeline.py::test_repeated[streaming-encoder] on cpu" time="0.1"></testcase>
  <testcase classname="torch1.13-k2.streaming-encoder" name="test_pipeline.py::test_repeated[streaming-encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.bilstm-encoder" name="test_pipeline.py::test_repeated[bilstm-encoder] on cpu" time="0.19"></testcase>
  <testcase classname="torch1.13-k2.bilstm-encoder" name="test_pipeline.py::test_repeated[bilstm-encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.heads" name="test_pipeline.py::test_repeated[heads] on cpu" time="0.08"></testcase>
  <testcase classname="torch1.13-k2.heads" name="test_pipeline.py::test_repeated[heads] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.lstm-predictor" name="test_pipeline.py::test_repeated[lstm-predictor] on cpu" time="0.09"></testcase>
  <testcase classname="torch1.13-k2.lstm-predictor" name="test_pipeline.py::test_repeated[lstm-predictor] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.attention-decoder" name="test_pipeline.py::test_repeated[attention-decoder] on cpu" time="0.06"></testcase>
  <testcase classname="torch1.13-k2.attention-decoder" name="test_pipeline.py::test_repeated[attention-decoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_pipeline.py::test_repeated[ctc-loss] on cpu" time="0.06"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_pipeline.py::test_repeated[ctc-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_pipeline.py::test_repeated[ctc-loss-cudnn] on cpu" time="0.08"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_pipeline.py::test_repeated[ctc-loss-cudnn] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_pipeline.py::test_repeated[k2-ctc-loss] on cpu" time="0.13"></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_pipeline.py::test_repeated[k2-ctc-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-mmi-loss" name="test_pipeline.py::test_repeated[k2-mmi-loss] on cpu" time="1.14"></testcase>
  <testcase classname="torch1.13-k2.k2-mmi-loss" name="test_pipeline.py::test_repeated[k2-mmi-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_pipeline.py::test_repeated[k2-rnnt-loss] on cpu" time="0.03"></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_pipeline.py::test_repeated[k2-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_pipeline.py::test_repeated[numba-rnnt-loss] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_pipeline.py::test_repeated[numba-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_pipeline.py::test_repeated[torchaudio-rnnt-loss] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_pipeline.py::test_repeated[torchaudio-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.backward" name="test_pipeline.py::test_repeated[backward] on cpu" time="0.39"></testcase>
  <testcase classname="torch1.13-k2.backward" name="test_pipeline.py::test_repeated[backward] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-backward" name="test_pipeline.py::test_repeated[k2-backward] on cpu" time="1.72"></testcase>
  <testcase classname="torch1.13-k2.k2-backward" name="test_pipeline.py::test_repeated[k2-backward] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.optimizer" name="test_pipeline.py::test_repeated[optimizer] on cpu" time="0.08"></testcase>
  <testcase classname="torch1.13-k2.optimizer" name="test_pipeline.py::test_repeated[optimizer] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.training-loop" name="test_pipeline.py::test_repeated[training-loop] on cpu" time="0.05"></testcase>
  <testcase classname="torch1.13-k2.training-loop" name="test_pipeline.py::test_repeated[training-loop] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.batch-types" name="test_pipeline.py::test_repeated[batch-types] on cpu" time="0.6"></testcase>
  <testcase classname="torch1.13-k2.batch-types" name="test_pipeline.py::test_repeated[batch-types] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.grad-scaler" name="test_pipeline.py::test_repeated[grad-scaler] on cpu" time="0.02"><skipped message="not run: this torch has no gradient scaler on the CPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.grad-scaler" name="test_pipeline.py::test_repeated[grad-scaler] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.checkpoint" name="test_pipeline.py::test_repeated[checkpoint] on cpu" time="0.05"></testcase>
  <testcase classname="torch1.13-k2.checkpoint" name="test_pipeline.py::test_repeated[checkpoint] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.data-parallel" name="test_pipeline.py::test_repeated[data-parallel] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.data-parallel" name="test_pipeline.py::test_repeated[data-parallel] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-greedy" name="test_pipeline.py::test_repeated[ctc-greedy] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.ctc-greedy" name="test_pipeline.py::test_repeated[ctc-greedy] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-prefix-search" name="test_pipeline.py::test_repeated[ctc-prefix-search] on cpu" time="0.16"></testcase>
  <testcase classname="torch1.13-k2.ctc-prefix-search" name="test_pipeline.py::test_repeated[ctc-prefix-search] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.transducer-greedy" name="test_pipeline.py::test_repeated[transducer-greedy] on cpu" time="0.24"></testcase>
  <testcase classname="torch1.13-k2.transducer-greedy" name="test_pipeline.py::test_repeated[transducer-greedy] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.modified-beam-search" name="test_pipeline.py::test_repeated[modified-beam-search] on cpu" time="0.37"></testcase>
  <testcase classname="torch1.13-k2.modified-beam-search" name="test_pipeline.py::test_repeated[modified-beam-search] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-hlg-decode" name="test_pipeline.py::test_repeated[k2-hlg-decode] on cpu" time="0.53"></testcase>
  <testcase classname="torch1.13-k2.k2-hlg-decode" name="test_pipeline.py::test_repeated[k2-hlg-decode] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-rescoring" name="test_pipeline.py::test_repeated[k2-rescoring] on cpu" time="0.66"></testcase>
  <testcase classname="torch1.13-k2.k2-rescoring" name="test_pipeline.py::test_repeated[k2-rescoring] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-fast-beam-search" name="test_pipeline.py::test_repeated[k2-fast-beam-search] on cpu" time="2.21"></testcase>
  <testcase classname="torch1.13-k2.k2-fast-beam-search" name="test_pipeline.py::test_repeated[k2-fast-beam-search] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-nbest" name="test_pipeline.py::test_repeated[k2-nbest] on cpu" time="3.38"></testcase>
  <testcase classname="torch1.13-k2.k2-nbest" name="test_pipeline.py::test_repeated[k2-nbest] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-alignment" name="test_pipeline.py::test_repeated[k2-alignment] on cpu" time="0.12"></testcase>
  <testcase classname="torch1.13-k2.k2-alignment" name="test_pipeline.py::test_repeated[k2-alignment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.torchaudio-alignment" name="test_pipeline.py::test_repeated[torchaudio-alignment] on cpu" time="0.01"><skipped message="not run: this torchaudio has no forced_align"></skipped></testcase>
  <testcase classname="torch1.13-k2.torchaudio-alignment" name="test_pipeline.py::test_repeated[torchaudio-alignment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/one_member_empty.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/one_member_empty.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/one_member_empty.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/one_member_empty.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/one_member_empty.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/one_member_empty.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/ragged_with_symbols.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/ragged_with_symbols.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0.03"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/ragged_with_symbols.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/ragged_with_symbols.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/ragged_with_symbols.pt] on cpu" time="0.19"></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0.14"></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/ragged_with_symbols.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/single.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/single.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/single.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/single.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/single.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/single.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/single.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/single.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/single.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/single.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/single.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/single.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector.pt] on cpu-scalar (stand-in)" time="0.03"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector.pt] on cpu" time="0.03"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector.pt] on cpu-scalar (stand-in)" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector.pt] on cpu" time="0.03"></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector.pt] on cpu-scalar (stand-in)" time="0.03"></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector.pt] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector.pt] on cpu-scalar (stand-in)" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector_pre_zip.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0.03"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector_pre_zip.pt] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector_pre_zip.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector_pre_zip.pt] on cpu" time="0.03"></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0.03"></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector_pre_zip.pt] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0.04"></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector_pre_zip.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.13-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.encoder" name="test_saved.py::test_batch[encoder-batches/lhotse.pt] on cpu" time="0.09"></testcase>
  <testcase classname="torch1.13-k2.encoder" name="test_saved.py::test_batch[encoder-batches/lhotse.pt] on cpu-scalar (stand-in)" time="0.1"></testcase>
  <testcase classname="torch1.13-k2.encoder" name="test_saved.py::test_batch[encoder-batches/lhotse.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.encoder" name="test_saved.py::test_batch[encoder-batches/lhotse.pt] on fake-device (stand-in)" time="0.07"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_saved.py::test_batch[ctc-loss-batches/lhotse.pt] on cpu" time="0.13"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_saved.py::test_batch[ctc-loss-batches/lhotse.pt] on cpu-scalar (stand-in)" time="0.14"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_saved.py::test_batch[ctc-loss-batches/lhotse.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_saved.py::test_batch[ctc-loss-batches/lhotse.pt] on fake-device (stand-in)" time="0.14"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_saved.py::test_batch[ctc-loss-cudnn-batches/lhotse.pt] on cpu" time="0.14"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_saved.py::test_batch[ctc-loss-cudnn-batches/lhotse.pt] on cpu-scalar (stand-in)" time="0.14"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_saved.py::test_batch[ctc-loss-cudnn-batches/lhotse.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_saved.py::test_batch[ctc-loss-cudnn-batches/lhotse.pt] on fake-device (stand-in)" time="0.14"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_saved.py::test_batch[k2-ctc-loss-batches/lhotse.pt] on cpu" time="0.15"></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_saved.py::test_batch[k2-ctc-loss-batches/lhotse.pt] on cpu-scalar (stand-in)" time="0.15"></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_saved.py::test_batch[k2-ctc-loss-batches/lhotse.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.chain" name="test_chain.py::test_chain on cpu" time="9.36"></testcase>
  <testcase classname="torch1.13-k2.chain" name="test_chain.py::test_chain on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-arcs] on cpu" time="0.84"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-arcs] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-batch] on cpu" time="2"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-states] on cpu" time="1.06"></testcase>
  <testcase classname="torch1.13-k2.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-states] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_sizes.py::test_ladder[k2-connect-arcs] on cpu" time="0.7"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_sizes.py::test_ladder[k2-connect-arcs] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_sizes.py::test_ladder[k2-connect-batch] on cpu" time="2.04"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_sizes.py::test_ladder[k2-connect-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_sizes.py::test_ladder[k2-connect-states] on cpu" time="1.81"></testcase>
  <testcase classname="torch1.13-k2.k2-connect" name="test_sizes.py::test_ladder[k2-connect-states] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-batch] on cpu" time="1.7"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-batch] on cpu" time="1.67"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-batch] on cpu" time="12.77"></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-frames] on cpu" time="0.67"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-frames] on cpu" time="0.22"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-frames] on cpu" time="1.13"></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-tokens] on cpu" time="2.48"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-tokens] on cpu" time="0.59"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-tokens] on cpu" time="0.31"></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-vocabulary] on cpu" time="0.42"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-vocabulary] on cpu" time="0.2"></testcase>
  <testcase classname="torch1.13-k2.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-vocabulary] on cpu" time="0.22"></testcase>
  <testcase classname="torch1.13-k2.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.features" name="test_sizes.py::test_ladder[features-batch] on cpu" time="1.94"></testcase>
  <testcase classname="torch1.13-k2.features" name="test_sizes.py::test_ladder[features-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.features" name="test_sizes.py::test_ladder[features-frames] on cpu" time="0.35"></testcase>
  <testcase classname="torch1.13-k2.features" name="test_sizes.py::test_ladder[features-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-intersect" name="test_sizes.py::test_ladder[k2-intersect-states] on cpu" time="11.24"></testcase>
  <testcase classname="torch1.13-k2.k2-intersect" name="test_sizes.py::test_ladder[k2-intersect-states] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_sizes.py::test_ladder[k2-invert-states] on cpu" time="5.13"></testcase>
  <testcase classname="torch1.13-k2.k2-invert" name="test_sizes.py::test_ladder[k2-invert-states] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-batch] on cpu" time="0.35"></testcase>
  <testcase classname="torch1.13-k2.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-tokens] on cpu" time="0.25"></testcase>
  <testcase classname="torch1.13-k2.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-vocabulary] on cpu" time="0.13"></testcase>
  <testcase classname="torch1.13-k2.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-batch] on cpu" time="2.43"></testcase>
  <testcase classname="torch1.13-k2.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-frames] on cpu" time="0.63"></testcase>
  <testcase classname="torch1.13-k2.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-tokens] on cpu" time="2.6"></testcase>
  <testcase classname="torch1.13-k2.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-vocabulary] on cpu" time="0.5"></testcase>
  <testcase classname="torch1.13-k2.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-batch] on cpu" time="1.02"></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-batch] on cpu" time="0.75"></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-batch] on cpu" time="4.59"></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-frames] on cpu" time="0.67"></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-frames] on cpu" time="0.74"></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-frames] on cpu" time="1.11"></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-tokens] on cpu" time="3.28"></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-tokens] on cpu" time="2.97"></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-tokens] on cpu" time="2.42"></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-vocabulary] on cpu" time="0.49"></testcase>
  <testcase classname="torch1.13-k2.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-vocabulary] on cpu" time="0.47"></testcase>
  <testcase classname="torch1.13-k2.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-vocabulary] on cpu" time="0.9"></testcase>
  <testcase classname="torch1.13-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_sizes.py::test_ladder[k2-scores-arcs] on cpu" time="1.7"></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_sizes.py::test_ladder[k2-scores-arcs] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_sizes.py::test_ladder[k2-scores-batch] on cpu" time="2.01"></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_sizes.py::test_ladder[k2-scores-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_sizes.py::test_ladder[k2-scores-states] on cpu" time="8.95"></testcase>
  <testcase classname="torch1.13-k2.k2-scores" name="test_sizes.py::test_ladder[k2-scores-states] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.specaugment" name="test_sizes.py::test_ladder[specaugment-batch] on cpu" time="0.14"></testcase>
  <testcase classname="torch1.13-k2.specaugment" name="test_sizes.py::test_ladder[specaugment-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.specaugment" name="test_sizes.py::test_ladder[specaugment-frames] on cpu" time="0.07"></testcase>
  <testcase classname="torch1.13-k2.specaugment" name="test_sizes.py::test_ladder[specaugment-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-arcs] on cpu" time="1.03"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-arcs] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-batch] on cpu" time="3.06"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-states] on cpu" time="4.74"></testcase>
  <testcase classname="torch1.13-k2.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-states] on cuda:0" time="0.19"><skipped message="not run: no GPU"></skipped></testcase>
</testsuite>
<testsuite name="torch1.12-k2" timestamp="2026-12-25T10:44:57+00:00" tests="569" failures="0" errors="0" skipped="283">
  <properties><property name="verdict" value="works"></property><property name="hardware" value="AMD EPYC, no GPU"></property><property name="python" value="3.8.18"></property><property name="numpy" value="1.22.4"></property><property name="torch" value="1.12.1+cu102"></property><property name="cuda" value="10.2"></property><property name="numba" value="0.55.2"></property><property name="k2" value="1.23.2"></property></properties>
  <testcase classname="torch1.12-k2.features" name="test_pipeline.py::test_stage[features] on cpu" time="1.45"></testcase>
  <testcase classname="torch1.12-k2.features" name="test_pipeline.py::test_stage[features] on cpu-scalar (stand-in)" time="0.99"></testcase>
  <testcase classname="torch1.12-k2.features" name="test_pipeline.py::test_stage[features] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.features" name="test_pipeline.py::test_stage[features] on fake-device (stand-in)" time="0.99"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.specaugment" name="test_pipeline.py::test_stage[specaugment] on cpu" time="1.53"></testcase>
  <testcase classname="torch1.12-k2.specaugment" name="test_pipeline.py::test_stage[specaugment] on cpu-scalar (stand-in)" time="0.81"></testcase>
  <testcase classname="torch1.12-k2.specaugment" name="test_pipeline.py::test_stage[specaugment] on cudasim (stand-in)" time="2.26"></testcase>
  <testcase classname="torch1.12-k2.specaugment" name="test_pipeline.py::test_stage[specaugment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.encoder" name="test_pipeline.py::test_stage[encoder] on cpu" time="0.24"></testcase>
  <testcase classname="torch1.12-k2.encoder" name="test_pipeline.py::test_stage[encoder] on cpu-scalar (stand-in)" time="0.23"></testcase>
  <testcase classname="torch1.12-k2.encoder" name="test_pipeline.py::test_stage[encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.encoder" name="test_pipeline.py::test_stage[encoder] on fake-device (stand-in)" time="0.02"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.encoder" name="test_pipeline.py::test_stage[encoder] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.encoder" name="test_pipeline.py::test_stage[encoder] on cpu+fp16" time="0.03"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.12-k2.encoder" name="test_pipeline.py::test_stage[encoder] on cpu+bf16" time="1.71"></testcase>
  <testcase classname="torch1.12-k2.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cpu" time="0.06"></testcase>
  <testcase classname="torch1.12-k2.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cpu-scalar (stand-in)" time="0.05"></testcase>
  <testcase classname="torch1.12-k2.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on fake-device (stand-in)" time="0.02"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cpu+fp16" time="0.02"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.12-k2.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cpu+bf16" time="0.24"></testcase>
  <testcase classname="torch1.12-k2.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cpu" time="0.08"></testcase>
  <testcase classname="torch1.12-k2.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cpu-scalar (stand-in)" time="0.07"></testcase>
  <testcase classname="torch1.12-k2.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cpu+fp16" time="0.02"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.12-k2.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cpu+bf16" time="0.11"></testcase>
  <testcase classname="torch1.12-k2.heads" name="test_pipeline.py::test_stage[heads] on cpu" time="0.09"></testcase>
  <testcase classname="torch1.12-k2.heads" name="test_pipeline.py::test_stage[heads] on cpu-scalar (stand-in)" time="0.07"></testcase>
  <testcase classname="torch1.12-k2.heads" name="test_pipeline.py::test_stage[heads] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.heads" name="test_pipeline.py::test_stage[heads] on fake-device (stand-in)" time="0.02"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.heads" name="test_pipeline.py::test_stage[heads] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.heads" name="test_pipeline.py::test_stage[heads] on cpu+fp16" time="0.02"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.12-k2.heads" name="test_pipeline.py::test_stage[heads] on cpu+bf16" time="0.13"></testcase>
  <testcase classname="torch1.12-k2.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.12-k2.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cpu-scalar (stand-in)" time="0.03"></testcase>
  <testcase classname="torch1.12-k2.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cpu+fp16" time="0.01"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.12-k2.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cpu+bf16" time="0.05"></testcase>
  <testcase classname="torch1.12-k2.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.12-k2.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cpu-scalar (stand-in)" time="0.04"></testcase>
  <testcase classname="torch1.12-k2.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on fake-device (stand-in)" time="0.02"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cpu+fp16" time="0.02"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.12-k2.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cpu+bf16" time="0.07"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_pipeline.py::test_stage[ctc-loss] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_pipeline.py::test_stage[ctc-loss] on cpu-scalar (stand-in)" time="0.03"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_pipeline.py::test_stage[ctc-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_pipeline.py::test_stage[ctc-loss] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_pipeline.py::test_stage[ctc-loss-cudnn] on cpu" time="0.03"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_pipeline.py::test_stage[ctc-loss-cudnn] on cpu-scalar (stand-in)" time="0.04"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_pipeline.py::test_stage[ctc-loss-cudnn] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_pipeline.py::test_stage[ctc-loss-cudnn] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_pipeline.py::test_stage[k2-ctc-loss] on cpu" time="0.08"></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_pipeline.py::test_stage[k2-ctc-loss] on cpu-scalar (stand-in)" time="0.05"></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_pipeline.py::test_stage[k2-ctc-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-mmi-loss" name="test_pipeline.py::test_stage[k2-mmi-loss] on cpu" time="0.46"></testcase>
  <testcase classname="torch1.12-k2.k2-mmi-loss" name="test_pipeline.py::test_stage[k2-mmi-loss] on cpu-scalar (stand-in)" time="0.37"></testcase>
  <testcase classname="torch1.12-k2.k2-mmi-loss" name="test_pipeline.py::test_stage[k2-mmi-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_pipeline.py::test_stage[k2-rnnt-loss] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_pipeline.py::test_stage[k2-rnnt-loss] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_pipeline.py::test_stage[k2-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_pipeline.py::test_stage[numba-rnnt-loss] on cpu" time="0.59"></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_pipeline.py::test_stage[numba-rnnt-loss] on cpu-scalar (stand-in)" time="0.57"></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_pipeline.py::test_stage[numba-rnnt-loss] on cudasim (stand-in)" time="0.33"></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_pipeline.py::test_stage[numba-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_pipeline.py::test_stage[torchaudio-rnnt-loss] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_pipeline.py::test_stage[torchaudio-rnnt-loss] on cpu-scalar (stand-in)" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_pipeline.py::test_stage[torchaudio-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.backward" name="test_pipeline.py::test_stage[backward] on cpu" time="0.21"></testcase>
  <testcase classname="torch1.12-k2.backward" name="test_pipeline.py::test_stage[backward] on cpu-scalar (stand-in)" time="0.27"></testcase>
  <testcase classname="torch1.12-k2.backward" name="test_pipeline.py::test_stage[backward] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.backward" name="test_pipeline.py::test_stage[backward] on fake-device (stand-in)" time="0.02"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.backward" name="test_pipeline.py::test_stage[backward] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.backward" name="test_pipeline.py::test_stage[backward] on cpu+fp16" time="0.01"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.12-k2.backward" name="test_pipeline.py::test_stage[backward] on cpu+bf16" time="3.47"></testcase>
  <testcase classname="torch1.12-k2.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cpu" time="1.34"></testcase>
  <testcase classname="torch1.12-k2.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cpu-scalar (stand-in)" time="1.28"></testcase>
  <testcase classname="torch1.12-k2.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cpu+fp16" time="0.02"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cpu+bf16" time="8.69"></testcase>
  <testcase classname="torch1.12-k2.optimizer" name="test_pipeline.py::test_stage[optimizer] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.12-k2.optimizer" name="test_pipeline.py::test_stage[optimizer] on cpu-scalar (stand-in)" time="0.03"></testcase>
  <testcase classname="torch1.12-k2.optimizer" name="test_pipeline.py::test_stage[optimizer] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.optimizer" name="test_pipeline.py::test_stage[optimizer] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.training-loop" name="test_pipeline.py::test_stage[training-loop] on cpu" time="0.03"></testcase>
  <testcase classname="torch1.12-k2.training-loop" name="test_pipeline.py::test_stage[training-loop] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.training-loop" name="test_pipeline.py::test_stage[training-loop] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.training-loop" name="test_pipeline.py::test_stage[training-loop] on fake-device (stand-in)" time="0.01"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.batch-types" name="test_pipeline.py::test_stage[batch-types] on cpu" time="0.14"></testcase>
  <testcase classname="torch1.12-k2.batch-types" name="test_pipeline.py::test_stage[batch-types] on cpu-scalar (stand-in)" time="0.13"></testcase>
  <testcase classname="torch1.12-k2.batch-types" name="test_pipeline.py::test_stage[batch-types] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cpu" time="0.01"><skipped message="not run: this torch has no gradient scaler on the CPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cpu-scalar (stand-in)" time="0.01"><skipped message="not run: this torch has no gradient scaler on the CPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cpu+fp16" time="0.01"><skipped message="not run: this torch has no fp16 autocast on cpu"></skipped></testcase>
  <testcase classname="torch1.12-k2.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cpu+bf16" time="0.01"><skipped message="not run: this torch has no gradient scaler on the CPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.checkpoint" name="test_pipeline.py::test_stage[checkpoint] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.checkpoint" name="test_pipeline.py::test_stage[checkpoint] on cpu-scalar (stand-in)" time="0.03"></testcase>
  <testcase classname="torch1.12-k2.checkpoint" name="test_pipeline.py::test_stage[checkpoint] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.data-parallel" name="test_pipeline.py::test_stage[data-parallel] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.data-parallel" name="test_pipeline.py::test_stage[data-parallel] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.data-parallel" name="test_pipeline.py::test_stage[data-parallel] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ddp" name="test_pipeline.py::test_stage[ddp] on cpu" time="2.42"></testcase>
  <testcase classname="torch1.12-k2.ddp" name="test_pipeline.py::test_stage[ddp] on cuda:0" time="0.01"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.lightning" name="test_pipeline.py::test_stage[lightning] on cpu" time="0.01"><skipped message="not run: pytorch_lightning is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.lightning" name="test_pipeline.py::test_stage[lightning] on cuda:0" time="0.01"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-greedy" name="test_pipeline.py::test_stage[ctc-greedy] on cpu" time="0.03"></testcase>
  <testcase classname="torch1.12-k2.ctc-greedy" name="test_pipeline.py::test_stage[ctc-greedy] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.ctc-greedy" name="test_pipeline.py::test_stage[ctc-greedy] on cuda:0" time="0.01"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-greedy" name="test_pipeline.py::test_stage[ctc-greedy] on fake-device (stand-in)" time="0.04"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-prefix-search" name="test_pipeline.py::test_stage[ctc-prefix-search] on cpu" time="0.1"></testcase>
  <testcase classname="torch1.12-k2.ctc-prefix-search" name="test_pipeline.py::test_stage[ctc-prefix-search] on cpu-scalar (stand-in)" time="0.08"></testcase>
  <testcase classname="torch1.12-k2.ctc-prefix-search" name="test_pipeline.py::test_stage[ctc-prefix-search] on cuda:0" time="0.01"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-prefix-search" name="test_pipeline.py::test_stage[ctc-prefix-search] on fake-device (stand-in)" time="0.04"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.transducer-greedy" name="test_pipeline.py::test_stage[transducer-greedy] on cpu" time="0.17"></testcase>
  <testcase classname="torch1.12-k2.transducer-greedy" name="test_pipeline.py::test_stage[transducer-greedy] on cpu-scalar (stand-in)" time="0.12"></testcase>
  <testcase classname="torch1.12-k2.transducer-greedy" name="test_pipeline.py::test_stage[transducer-greedy] on cuda:0" time="0.01"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.transducer-greedy" name="test_pipeline.py::test_stage[transducer-greedy] on fake-device (stand-in)" time="0.03"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.modified-beam-search" name="test_pipeline.py::test_stage[modified-beam-search] on cpu" time="0.21"></testcase>
  <testcase classname="torch1.12-k2.modified-beam-search" name="test_pipeline.py::test_stage[modified-beam-search] on cpu-scalar (stand-in)" time="0.18"></testcase>
  <testcase classname="torch1.12-k2.modified-beam-search" name="test_pipeline.py::test_stage[modified-beam-search] on cuda:0" time="0.01"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.modified-beam-search" name="test_pipeline.py::test_stage[modified-beam-search] on fake-device (stand-in)" time="0.04"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-hlg-decode" name="test_pipeline.py::test_stage[k2-hlg-decode] on cpu" time="0.42"></testcase>
  <testcase classname="torch1.12-k2.k2-hlg-decode" name="test_pipeline.py::test_stage[k2-hlg-decode] on cpu-scalar (stand-in)" time="0.4"></testcase>
  <testcase classname="torch1.12-k2.k2-hlg-decode" name="test_pipeline.py::test_stage[k2-hlg-decode] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-rescoring" name="test_pipeline.py::test_stage[k2-rescoring] on cpu" time="0.17"></testcase>
  <testcase classname="torch1.12-k2.k2-rescoring" name="test_pipeline.py::test_stage[k2-rescoring] on cpu-scalar (stand-in)" time="0.27"></testcase>
  <testcase classname="torch1.12-k2.k2-rescoring" name="test_pipeline.py::test_stage[k2-rescoring] on cuda:0" time="0.01"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-fast-beam-search" name="test_pipeline.py::test_stage[k2-fast-beam-search] on cpu" time="0.76"></testcase>
  <testcase classname="torch1.12-k2.k2-fast-beam-search" name="test_pipeline.py::test_stage[k2-fast-beam-search] on cpu-scalar (stand-in)" time="0.79"></testcase>
  <testcase classname="torch1.12-k2.k2-fast-beam-search" name="test_pipeline.py::test_stage[k2-fast-beam-search] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-nbest" name="test_pipeline.py::test_stage[k2-nbest] on cpu" time="1.26"></testcase>
  <testcase classname="torch1.12-k2.k2-nbest" name="test_pipeline.py::test_stage[k2-nbest] on cpu-scalar (stand-in)" time="1.19"></testcase>
  <testcase classname="torch1.12-k2.k2-nbest" name="test_pipeline.py::test_stage[k2-nbest] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-alignment" name="test_pipeline.py::test_stage[k2-alignment] on cpu" time="0.03"></testcase>
  <testcase classname="torch1.12-k2.k2-alignment" name="test_pipeline.py::test_stage[k2-alignment] on cpu-scalar (stand-in)" time="0.03"></testcase>
  <testcase classname="torch1.12-k2.k2-alignment" name="test_pipeline.py::test_stage[k2-alignment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-alignment" name="test_pipeline.py::test_stage[torchaudio-alignment] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-alignment" name="test_pipeline.py::test_stage[torchaudio-alignment] on cpu-scalar (stand-in)" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-alignment" name="test_pipeline.py::test_stage[torchaudio-alignment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.audio-io" name="test_audio.py::test_soundfile[wav] on cpu" time="0"><skipped message="not run: soundfile is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.audio-io" name="test_audio.py::test_soundfile[flac] on cpu" time="0"><skipped message="not run: soundfile is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.audio-io" name="test_audio.py::test_torchaudio[wav-sox] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.audio-io" name="test_audio.py::test_torchaudio[wav-soundfile] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.audio-io" name="test_audio.py::test_torchaudio[wav-ffmpeg] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.audio-io" name="test_audio.py::test_torchaudio[wav-torchcodec] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.audio-io" name="test_audio.py::test_torchaudio[flac-sox] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.audio-io" name="test_audio.py::test_torchaudio[flac-soundfile] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.audio-io" name="test_audio.py::test_torchaudio[flac-ffmpeg] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.audio-io" name="test_audio.py::test_torchaudio[flac-torchcodec] on cpu" time="0.01"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.kernel-dispatch" name="test_kernel_toolchain.py::test_launch_shapes on cpu" time="0.07"></testcase>
  <testcase classname="torch1.12-k2.kernel-ptx" name="test_kernel_toolchain.py::test_ptx on cpu" time="0.01"><skipped message="not run: Numba finds no NVVM"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-batch] on cpu" time="0.01"><skipped message="not run: above batch 65,534, the library's indexes overflow by design"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-frames] on cpu" time="0.01"><skipped message="not run: above frames 65,534, the library's indexes overflow by design"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-vocabulary] on cpu" time="0.01"><skipped message="not run: above vocabulary 65,534, the library's indexes overflow by design"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_beyond_the_librarys_limit[torchaudio-rnnt-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.features" name="test_properties.py::test_property[features-referee] on cpu" time="0.49"></testcase>
  <testcase classname="torch1.12-k2.features" name="test_properties.py::test_property[features-referee] on cpu-scalar (stand-in)" time="0.44"></testcase>
  <testcase classname="torch1.12-k2.features" name="test_properties.py::test_property[features-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.features" name="test_properties.py::test_property[features-referee] on fake-device (stand-in)" time="0.02"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.specaugment" name="test_properties.py::test_property[specaugment-referee] on cpu" time="0.2"></testcase>
  <testcase classname="torch1.12-k2.specaugment" name="test_properties.py::test_property[specaugment-referee] on cpu-scalar (stand-in)" time="0.24"></testcase>
  <testcase classname="torch1.12-k2.specaugment" name="test_properties.py::test_property[specaugment-referee] on cudasim (stand-in)" time="1.15"></testcase>
  <testcase classname="torch1.12-k2.specaugment" name="test_properties.py::test_property[specaugment-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.label-smoothing" name="test_properties.py::test_property[label-smoothing-referee] on cpu" time="0.39"></testcase>
  <testcase classname="torch1.12-k2.label-smoothing" name="test_properties.py::test_property[label-smoothing-referee] on cpu-scalar (stand-in)" time="0.41"></testcase>
  <testcase classname="torch1.12-k2.label-smoothing" name="test_properties.py::test_property[label-smoothing-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.label-smoothing" name="test_properties.py::test_property[label-smoothing-referee] on fake-device (stand-in)" time="0.02"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_properties.py::test_property[ctc-loss-referee] on cpu" time="0.44"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_properties.py::test_property[ctc-loss-referee] on cpu-scalar (stand-in)" time="0.43"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_properties.py::test_property[ctc-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_properties.py::test_property[ctc-loss-referee] on fake-device (stand-in)" time="0.03"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-referee] on cpu" time="0.48"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-referee] on cpu-scalar (stand-in)" time="0.48"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-referee] on fake-device (stand-in)" time="0.03"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-referee] on cpu" time="0.49"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-referee] on cpu-scalar (stand-in)" time="0.59"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-referee] on fake-device (stand-in)" time="0.02"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-referee] on cpu" time="0.53"></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-referee] on cpu-scalar (stand-in)" time="0.54"></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-referee] on cuda:0" time="0.01"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-referee] on cpu" time="0.81"></testcase>
  <testcase classname="torch1.12-k2.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-referee] on cpu-scalar (stand-in)" time="0.66"></testcase>
  <testcase classname="torch1.12-k2.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-referee] on cpu" time="0.38"></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-referee] on cpu-scalar (stand-in)" time="0.37"></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-simple-loss" name="test_properties.py::test_property[k2-simple-loss-referee] on cpu" time="0.38"></testcase>
  <testcase classname="torch1.12-k2.k2-simple-loss" name="test_properties.py::test_property[k2-simple-loss-referee] on cpu-scalar (stand-in)" time="0.45"></testcase>
  <testcase classname="torch1.12-k2.k2-simple-loss" name="test_properties.py::test_property[k2-simple-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-pruned-loss" name="test_properties.py::test_property[k2-pruned-loss-referee] on cpu" time="0.44"></testcase>
  <testcase classname="torch1.12-k2.k2-pruned-loss" name="test_properties.py::test_property[k2-pruned-loss-referee] on cpu-scalar (stand-in)" time="0.36"></testcase>
  <testcase classname="torch1.12-k2.k2-pruned-loss" name="test_properties.py::test_property[k2-pruned-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-referee] on cpu" time="0.3"></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-referee] on cpu-scalar (stand-in)" time="0.27"></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-referee] on cudasim (stand-in)" time="2.76"></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-referee] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-referee] on cpu-scalar (stand-in)" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_properties.py::test_property[k2-connect-referee] on cpu" time="0.56"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_properties.py::test_property[k2-connect-referee] on cpu-scalar (stand-in)" time="0.62"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_properties.py::test_property[k2-connect-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-referee] on cpu" time="0.6"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-referee] on cpu-scalar (stand-in)" time="0.61"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-referee] on cpu" time="0.44"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-referee] on cpu-scalar (stand-in)" time="0.47"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_properties.py::test_property[k2-scores-referee] on cpu" time="0.52"></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_properties.py::test_property[k2-scores-referee] on cpu-scalar (stand-in)" time="0.74"></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_properties.py::test_property[k2-scores-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_properties.py::test_property[k2-invert-referee] on cpu" time="0.64"></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_properties.py::test_property[k2-invert-referee] on cpu-scalar (stand-in)" time="0.66"></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_properties.py::test_property[k2-invert-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-intersect" name="test_properties.py::test_property[k2-intersect-referee] on cpu" time="0.81"></testcase>
  <testcase classname="torch1.12-k2.k2-intersect" name="test_properties.py::test_property[k2-intersect-referee] on cpu-scalar (stand-in)" time="0.91"></testcase>
  <testcase classname="torch1.12-k2.k2-intersect" name="test_properties.py::test_property[k2-intersect-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_properties.py::test_property[k2-save-load-referee] on cpu" time="0.69"></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_properties.py::test_property[k2-save-load-referee] on cpu-scalar (stand-in)" time="0.84"></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_properties.py::test_property[k2-save-load-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.features" name="test_properties.py::test_property[features-order] on cpu" time="0.53"></testcase>
  <testcase classname="torch1.12-k2.features" name="test_properties.py::test_property[features-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.specaugment" name="test_properties.py::test_property[specaugment-order] on cpu" time="0.32"></testcase>
  <testcase classname="torch1.12-k2.specaugment" name="test_properties.py::test_property[specaugment-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.label-smoothing" name="test_properties.py::test_property[label-smoothing-order] on cpu" time="0.42"></testcase>
  <testcase classname="torch1.12-k2.label-smoothing" name="test_properties.py::test_property[label-smoothing-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_properties.py::test_property[ctc-loss-order] on cpu" time="0.36"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_properties.py::test_property[ctc-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-order] on cpu" time="0.42"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-order] on cpu" time="0.49"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-order] on cpu" time="0.51"></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-order] on cpu" time="0.93"></testcase>
  <testcase classname="torch1.12-k2.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-order] on cpu" time="0.62"></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-simple-loss" name="test_properties.py::test_property[k2-simple-loss-order] on cpu" time="0.74"></testcase>
  <testcase classname="torch1.12-k2.k2-simple-loss" name="test_properties.py::test_property[k2-simple-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-pruned-loss" name="test_properties.py::test_property[k2-pruned-loss-order] on cpu" time="0.53"></testcase>
  <testcase classname="torch1.12-k2.k2-pruned-loss" name="test_properties.py::test_property[k2-pruned-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-order] on cpu" time="0.42"></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-order] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_properties.py::test_property[k2-connect-order] on cpu" time="0.62"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_properties.py::test_property[k2-connect-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-order] on cpu" time="0.87"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-order] on cpu" time="0.59"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_properties.py::test_property[k2-scores-order] on cpu" time="0.6"></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_properties.py::test_property[k2-scores-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_properties.py::test_property[k2-invert-order] on cpu" time="0.52"></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_properties.py::test_property[k2-invert-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-intersect" name="test_properties.py::test_property[k2-intersect-order] on cpu" time="0.92"></testcase>
  <testcase classname="torch1.12-k2.k2-intersect" name="test_properties.py::test_property[k2-intersect-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_properties.py::test_property[k2-save-load-order] on cpu" time="0.53"></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_properties.py::test_property[k2-save-load-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_properties.py::test_property[ctc-loss-padding] on cpu" time="0.35"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_properties.py::test_property[ctc-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-padding] on cpu" time="0.52"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-padding] on cpu" time="0.49"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-padding] on cpu" time="0.46"></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-padding] on cpu" time="0.84"></testcase>
  <testcase classname="torch1.12-k2.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-padding] on cpu" time="0.44"></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-padding] on cpu" time="0.31"></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-padding] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_properties.py::test_property[k2-connect-totals] on cpu" time="0.35"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_properties.py::test_property[k2-connect-totals] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-totals] on cpu" time="0.4"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-totals] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-totals] on cpu" time="0.42"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-totals] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_properties.py::test_property[k2-invert-totals] on cpu" time="0.57"></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_properties.py::test_property[k2-invert-totals] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.features" name="test_pipeline.py::test_repeated[features] on cpu" time="0.39"></testcase>
  <testcase classname="torch1.12-k2.features" name="test_pipeline.py::test_repeated[features] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.specaugment" name="test_pipeline.py::test_repeated[specaugment] on cpu" time="0.12"></testcase>
  <testcase classname="torch1.12-k2.specaugment" name="test_pipeline.py::test_repeated[specaugment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.encoder" name="test_pipeline.py::test_repeated[encoder] on cpu" time="0.26"></testcase>
  <testcase classname="torch1.12-k2.encoder" name="test_pipeline.py::test_repeated[encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.streaming-encoder" name="test_pipeline.py::test_repeated[streaming-encoder] on cpu" time="0.11"></testcase>
  <testcase classname="torch1.12-k2.streaming-encoder" name="test_pipeline.py::test_repeated[streaming-encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.bilstm-encoder" name="test_pipeline.py::test_repeated[bilstm-encoder] on cpu" time="0.14"></testcase>
  <testcase classname="torch1.12-k2.bilstm-encoder" name="test_pipeline.py::test_repeated[bilstm-encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.heads" name="test_pipeline.py::test_repeated[heads] on cpu" time="0.06"></testcase>
  <testcase classname="torch1.12-k2.heads" name="test_pipeline.py::test_repeated[heads] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.lstm-predictor" name="test_pipeline.py::test_repeated[lstm-predictor] on cpu" time="0.05"></testcase>
  <testcase classname="torch1.12-k2.lstm-predictor" name="test_pipeline.py::test_repeated[lstm-predictor] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.attention-decoder" name="test_pipeline.py::test_repeated[attention-decoder] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.12-k2.attention-decoder" name="test_pipeline.py::test_repeated[attention-decoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_pipeline.py::test_repeated[ctc-loss] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_pipeline.py::test_repeated[ctc-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_pipeline.py::test_repeated[ctc-loss-cudnn] on cpu" time="0.05"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_pipeline.py::test_repeated[ctc-loss-cudnn] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_pipeline.py::test_repeated[k2-ctc-loss] on cpu" time="0.09"></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_pipeline.py::test_repeated[k2-ctc-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-mmi-loss" name="test_pipeline.py::test_repeated[k2-mmi-loss] on cpu" time="1.15"></testcase>
  <testcase classname="torch1.12-k2.k2-mmi-loss" name="test_pipeline.py::test_repeated[k2-mmi-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_pipeline.py::test_repeated[k2-rnnt-loss] on cpu" time="0.03"></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_pipeline.py::test_repeated[k2-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_pipeline.py::test_repeated[numba-rnnt-loss] on cpu" time="0.03"></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_pipeline.py::test_repeated[numba-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_pipeline.py::test_repeated[torchaudio-rnnt-loss] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_pipeline.py::test_repeated[torchaudio-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.backward" name="test_pipeline.py::test_repeated[backward] on cpu" time="0.45"></testcase>
  <testcase classname="torch1.12-k2.backward" name="test_pipeline.py::test_repeated[backward] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-backward" name="test_pipeline.py::test_repeated[k2-backward] on cpu" time="2.02"></testcase>
  <testcase classname="torch1.12-k2.k2-backward" name="test_pipeline.py::test_repeated[k2-backward] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.optimizer" name="test_pipeline.py::test_repeated[optimizer] on cpu" time="0.08"></testcase>
  <testcase classname="torch1.12-k2.optimizer" name="test_pipeline.py::test_repeated[optimizer] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.training-loop" name="test_pipeline.py::test_repeated[training-loop] on cpu" time="0.05"></testcase>
  <testcase classname="torch1.12-k2.training-loop" name="test_pipeline.py::test_repeated[training-loop] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.batch-types" name="test_pipeline.py::test_repeated[batch-types] on cpu" time="0.56"></testcase>
  <testcase classname="torch1.12-k2.batch-types" name="test_pipeline.py::test_repeated[batch-types] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.grad-scaler" name="test_pipeline.py::test_repeated[grad-scaler] on cpu" time="0.02"><skipped message="not run: this torch has no gradient scaler on the CPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.grad-scaler" name="test_pipeline.py::test_repeated[grad-scaler] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.checkpoint" name="test_pipeline.py::test_repeated[checkpoint] on cpu" time="0.06"></testcase>
  <testcase classname="torch1.12-k2.checkpoint" name="test_pipeline.py::test_repeated[checkpoint] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.data-parallel" name="test_pipeline.py::test_repeated[data-parallel] on cpu" time="0.05"></testcase>
  <testcase classname="torch1.12-k2.data-parallel" name="test_pipeline.py::test_repeated[data-parallel] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-greedy" name="test_pipeline.py::test_repeated[ctc-greedy] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.ctc-greedy" name="test_pipeline.py::test_repeated[ctc-greedy] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-prefix-search" name="test_pipeline.py::test_repeated[ctc-prefix-search] on cpu" time="0.14"></testcase>
  <testcase classname="torch1.12-k2.ctc-prefix-search" name="test_pipeline.py::test_repeated[ctc-prefix-search] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.transducer-greedy" name="test_pipeline.py::test_repeated[transducer-greedy] on cpu" time="0.17"></testcase>
  <testcase classname="torch1.12-k2.transducer-greedy" name="test_pipeline.py::test_repeated[transducer-greedy] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.modified-beam-search" name="test_pipeline.py::test_repeated[modified-beam-search] on cpu" time="0.32"></testcase>
  <testcase classname="torch1.12-k2.modified-beam-search" name="test_pipeline.py::test_repeated[modified-beam-search] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-hlg-decode" name="test_pipeline.py::test_repeated[k2-hlg-decode] on cpu" time="0.65"></testcase>
  <testcase classname="torch1.12-k2.k2-hlg-decode" name="test_pipeline.py::test_repeated[k2-hlg-decode] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-rescoring" name="test_pipeline.py::test_repeated[k2-rescoring] on cpu" time="0.56"></testcase>
  <testcase classname="torch1.12-k2.k2-rescoring" name="test_pipeline.py::test_repeated[k2-rescoring] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-fast-beam-search" name="test_pipeline.py::test_repeated[k2-fast-beam-search] on cpu" time="1.83"></testcase>
  <testcase classname="torch1.12-k2.k2-fast-beam-search" name="test_pipeline.py::test_repeated[k2-fast-beam-search] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-nbest" name="test_pipeline.py::test_repeated[k2-nbest] on cpu" time="2.75"></testcase>
  <testcase classname="torch1.12-k2.k2-nbest" name="test_pipeline.py::test_repeated[k2-nbest] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-alignment" name="test_pipeline.py::test_repeated[k2-alignment] on cpu" time="0.1"></testcase>
  <testcase classname="torch1.12-k2.k2-alignment" name="test_pipeline.py::test_repeated[k2-alignment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-alignment" name="test_pipeline.py::test_repeated[torchaudio-alignment] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-alignment" name="test_pipeline.py::test_repeated[torchaudio-alignment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/one_member_empty.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/one_member_empty.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/one_member_empty.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/one_member_empty.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/one_member_empty.pt] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/one_member_empty.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/ragged_with_symbols.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/ragged_with_symbols.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/ragged_with_symbols.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/ragged_with_symbols.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/ragged_with_symbols.pt] on cpu" time="0.08"></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0.11"></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/ragged_with_symbols.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/single.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/single.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/single.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/single.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/single.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/single.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/single.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/single.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/single.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/single.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/single.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/single.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector.pt] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector.pt] on cpu-scalar (stand-in)" time="0.03"></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector_pre_zip.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector_pre_zip.pt] on cpu" time="0.03"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0.03"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector_pre_zip.pt] on cpu" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector_pre_zip.pt] on cpu" time="0.03"></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0.04"></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector_pre_zip.pt] on cpu" time="0.04"></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0.04"></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector_pre_zip.pt] on cpu" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch1.12-k2.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.encoder" name="test_saved.py::test_batch[encoder-batches/lhotse.pt] on cpu" time="0.1"></testcase>
  <testcase classname="torch1.12-k2.encoder" name="test_saved.py::test_batch[encoder-batches/lhotse.pt] on cpu-scalar (stand-in)" time="0.1"></testcase>
  <testcase classname="torch1.12-k2.encoder" name="test_saved.py::test_batch[encoder-batches/lhotse.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.encoder" name="test_saved.py::test_batch[encoder-batches/lhotse.pt] on fake-device (stand-in)" time="0.07"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_saved.py::test_batch[ctc-loss-batches/lhotse.pt] on cpu" time="0.11"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_saved.py::test_batch[ctc-loss-batches/lhotse.pt] on cpu-scalar (stand-in)" time="0.12"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_saved.py::test_batch[ctc-loss-batches/lhotse.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_saved.py::test_batch[ctc-loss-batches/lhotse.pt] on fake-device (stand-in)" time="0.1"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_saved.py::test_batch[ctc-loss-cudnn-batches/lhotse.pt] on cpu" time="0.12"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_saved.py::test_batch[ctc-loss-cudnn-batches/lhotse.pt] on cpu-scalar (stand-in)" time="0.14"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_saved.py::test_batch[ctc-loss-cudnn-batches/lhotse.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_saved.py::test_batch[ctc-loss-cudnn-batches/lhotse.pt] on fake-device (stand-in)" time="0.14"><skipped message="not run: this torch has no Python devices"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_saved.py::test_batch[k2-ctc-loss-batches/lhotse.pt] on cpu" time="0.15"></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_saved.py::test_batch[k2-ctc-loss-batches/lhotse.pt] on cpu-scalar (stand-in)" time="0.15"></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_saved.py::test_batch[k2-ctc-loss-batches/lhotse.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.chain" name="test_chain.py::test_chain on cpu" time="9.4"></testcase>
  <testcase classname="torch1.12-k2.chain" name="test_chain.py::test_chain on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-arcs] on cpu" time="0.67"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-arcs] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-batch] on cpu" time="1.46"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-states] on cpu" time="1.11"></testcase>
  <testcase classname="torch1.12-k2.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-states] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_sizes.py::test_ladder[k2-connect-arcs] on cpu" time="0.63"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_sizes.py::test_ladder[k2-connect-arcs] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_sizes.py::test_ladder[k2-connect-batch] on cpu" time="1.76"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_sizes.py::test_ladder[k2-connect-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_sizes.py::test_ladder[k2-connect-states] on cpu" time="1.71"></testcase>
  <testcase classname="torch1.12-k2.k2-connect" name="test_sizes.py::test_ladder[k2-connect-states] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-batch] on cpu" time="2.5"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-batch] on cpu" time="2.07"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-batch] on cpu" time="10.45"></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-frames] on cpu" time="0.7"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-frames] on cpu" time="0.21"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-frames] on cpu" time="1.05"></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-tokens] on cpu" time="2.04"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-tokens] on cpu" time="0.39"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-tokens] on cpu" time="0.18"></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-vocabulary] on cpu" time="0.26"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-vocabulary] on cpu" time="0.13"></testcase>
  <testcase classname="torch1.12-k2.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-vocabulary] on cpu" time="0.16"></testcase>
  <testcase classname="torch1.12-k2.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.features" name="test_sizes.py::test_ladder[features-batch] on cpu" time="2.53"></testcase>
  <testcase classname="torch1.12-k2.features" name="test_sizes.py::test_ladder[features-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.features" name="test_sizes.py::test_ladder[features-frames] on cpu" time="0.13"></testcase>
  <testcase classname="torch1.12-k2.features" name="test_sizes.py::test_ladder[features-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-intersect" name="test_sizes.py::test_ladder[k2-intersect-states] on cpu" time="9.18"></testcase>
  <testcase classname="torch1.12-k2.k2-intersect" name="test_sizes.py::test_ladder[k2-intersect-states] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_sizes.py::test_ladder[k2-invert-states] on cpu" time="5.91"></testcase>
  <testcase classname="torch1.12-k2.k2-invert" name="test_sizes.py::test_ladder[k2-invert-states] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-batch] on cpu" time="0.41"></testcase>
  <testcase classname="torch1.12-k2.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-tokens] on cpu" time="0.28"></testcase>
  <testcase classname="torch1.12-k2.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-vocabulary] on cpu" time="0.14"></testcase>
  <testcase classname="torch1.12-k2.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-batch] on cpu" time="3.05"></testcase>
  <testcase classname="torch1.12-k2.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-frames] on cpu" time="0.74"></testcase>
  <testcase classname="torch1.12-k2.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-tokens] on cpu" time="2.18"></testcase>
  <testcase classname="torch1.12-k2.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-vocabulary] on cpu" time="0.42"></testcase>
  <testcase classname="torch1.12-k2.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-batch] on cpu" time="1.2"></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-batch] on cpu" time="1.1"></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-batch] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-frames] on cpu" time="0.57"></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-frames] on cpu" time="0.64"></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-frames] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-tokens] on cpu" time="2.65"></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-tokens] on cpu" time="2.7"></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-tokens] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-vocabulary] on cpu" time="0.5"></testcase>
  <testcase classname="torch1.12-k2.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-vocabulary] on cpu" time="0.47"></testcase>
  <testcase classname="torch1.12-k2.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-vocabulary] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch1.12-k2.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_sizes.py::test_ladder[k2-scores-arcs] on cpu" time="1.63"></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_sizes.py::test_ladder[k2-scores-arcs] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_sizes.py::test_ladder[k2-scores-batch] on cpu" time="1.83"></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_sizes.py::test_ladder[k2-scores-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_sizes.py::test_ladder[k2-scores-states] on cpu" time="5.81"></testcase>
  <testcase classname="torch1.12-k2.k2-scores" name="test_sizes.py::test_ladder[k2-scores-states] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.specaugment" name="test_sizes.py::test_ladder[specaugment-batch] on cpu" time="0.12"></testcase>
  <testcase classname="torch1.12-k2.specaugment" name="test_sizes.py::test_ladder[specaugment-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.specaugment" name="test_sizes.py::test_ladder[specaugment-frames] on cpu" time="0.05"></testcase>
  <testcase classname="torch1.12-k2.specaugment" name="test_sizes.py::test_ladder[specaugment-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-arcs] on cpu" time="0.63"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-arcs] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-batch] on cpu" time="2.03"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-states] on cpu" time="3.88"></testcase>
  <testcase classname="torch1.12-k2.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-states] on cuda:0" time="0.19"><skipped message="not run: no GPU"></skipped></testcase>
</testsuite>
<testsuite name="torch2.13" timestamp="2026-12-25T10:44:57+00:00" tests="569" failures="0" errors="0" skipped="409">
  <properties><property name="verdict" value="works"></property><property name="hardware" value="AMD EPYC, no GPU"></property><property name="python" value="3.11.7"></property><property name="numpy" value="2.4.6"></property><property name="torch" value="2.13.0+cpu"></property><property name="cuda" value=""></property><property name="numba" value="0.68.1"></property></properties>
  <testcase classname="torch2.13.features" name="test_pipeline.py::test_stage[features] on cpu" time="2.85"></testcase>
  <testcase classname="torch2.13.features" name="test_pipeline.py::test_stage[features] on cpu-scalar (stand-in)" time="2.77"></testcase>
  <testcase classname="torch2.13.features" name="test_pipeline.py::test_stage[features] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.features" name="test_pipeline.py::test_stage[features] on fake-device (stand-in)" time="4.97"></testcase>
  <testcase classname="torch2.13.specaugment" name="test_pipeline.py::test_stage[specaugment] on cpu" time="2.39"></testcase>
  <testcase classname="torch2.13.specaugment" name="test_pipeline.py::test_stage[specaugment] on cpu-scalar (stand-in)" time="1.4"></testcase>
  <testcase classname="torch2.13.specaugment" name="test_pipeline.py::test_stage[specaugment] on cudasim (stand-in)" time="3.13"></testcase>
  <testcase classname="torch2.13.specaugment" name="test_pipeline.py::test_stage[specaugment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.encoder" name="test_pipeline.py::test_stage[encoder] on cpu" time="0.71"></testcase>
  <testcase classname="torch2.13.encoder" name="test_pipeline.py::test_stage[encoder] on cpu-scalar (stand-in)" time="0.95"></testcase>
  <testcase classname="torch2.13.encoder" name="test_pipeline.py::test_stage[encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.encoder" name="test_pipeline.py::test_stage[encoder] on fake-device (stand-in)" time="0.21"></testcase>
  <testcase classname="torch2.13.encoder" name="test_pipeline.py::test_stage[encoder] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.encoder" name="test_pipeline.py::test_stage[encoder] on cpu+fp16" time="0.18"></testcase>
  <testcase classname="torch2.13.encoder" name="test_pipeline.py::test_stage[encoder] on cpu+bf16" time="0.17"></testcase>
  <testcase classname="torch2.13.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cpu" time="0.04"></testcase>
  <testcase classname="torch2.13.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cpu-scalar (stand-in)" time="0.05"></testcase>
  <testcase classname="torch2.13.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on fake-device (stand-in)" time="0.19"></testcase>
  <testcase classname="torch2.13.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cpu+fp16" time="0.06"></testcase>
  <testcase classname="torch2.13.streaming-encoder" name="test_pipeline.py::test_stage[streaming-encoder] on cpu+bf16" time="0.07"></testcase>
  <testcase classname="torch2.13.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cpu" time="0.07"></testcase>
  <testcase classname="torch2.13.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cpu-scalar (stand-in)" time="0.07"></testcase>
  <testcase classname="torch2.13.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on fake-device (stand-in)" time="0.2"></testcase>
  <testcase classname="torch2.13.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cpu+fp16" time="0.07"><skipped message="not run: this torch has no fp16 LSTM on this CPU"></skipped></testcase>
  <testcase classname="torch2.13.bilstm-encoder" name="test_pipeline.py::test_stage[bilstm-encoder] on cpu+bf16" time="0.01"><skipped message="not run: this torch has no bf16 LSTM on this CPU"></skipped></testcase>
  <testcase classname="torch2.13.heads" name="test_pipeline.py::test_stage[heads] on cpu" time="0.05"></testcase>
  <testcase classname="torch2.13.heads" name="test_pipeline.py::test_stage[heads] on cpu-scalar (stand-in)" time="0.04"></testcase>
  <testcase classname="torch2.13.heads" name="test_pipeline.py::test_stage[heads] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.heads" name="test_pipeline.py::test_stage[heads] on fake-device (stand-in)" time="0.12"></testcase>
  <testcase classname="torch2.13.heads" name="test_pipeline.py::test_stage[heads] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.heads" name="test_pipeline.py::test_stage[heads] on cpu+fp16" time="0.04"></testcase>
  <testcase classname="torch2.13.heads" name="test_pipeline.py::test_stage[heads] on cpu+bf16" time="0.04"></testcase>
  <testcase classname="torch2.13.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cpu" time="0.03"></testcase>
  <testcase classname="torch2.13.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cpu-scalar (stand-in)" time="0.03"></testcase>
  <testcase classname="torch2.13.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on fake-device (stand-in)" time="0.12"></testcase>
  <testcase classname="torch2.13.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cpu+fp16" time="0.01"><skipped message="not run: this torch has no fp16 LSTM on this CPU"></skipped></testcase>
  <testcase classname="torch2.13.lstm-predictor" name="test_pipeline.py::test_stage[lstm-predictor] on cpu+bf16" time="0.01"><skipped message="not run: this torch has no bf16 LSTM on this CPU"></skipped></testcase>
  <testcase classname="torch2.13.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cpu" time="0.03"></testcase>
  <testcase classname="torch2.13.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch2.13.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on fake-device (stand-in)" time="0.11"></testcase>
  <testcase classname="torch2.13.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cpu+fp16" time="0.03"></testcase>
  <testcase classname="torch2.13.attention-decoder" name="test_pipeline.py::test_stage[attention-decoder] on cpu+bf16" time="0.02"></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_pipeline.py::test_stage[ctc-loss] on cpu" time="0.02"></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_pipeline.py::test_stage[ctc-loss] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_pipeline.py::test_stage[ctc-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_pipeline.py::test_stage[ctc-loss] on fake-device (stand-in)" time="0.02"></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_pipeline.py::test_stage[ctc-loss-cudnn] on cpu" time="0.02"></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_pipeline.py::test_stage[ctc-loss-cudnn] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_pipeline.py::test_stage[ctc-loss-cudnn] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_pipeline.py::test_stage[ctc-loss-cudnn] on fake-device (stand-in)" time="0.07"></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_pipeline.py::test_stage[k2-ctc-loss] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_pipeline.py::test_stage[k2-ctc-loss] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_pipeline.py::test_stage[k2-ctc-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-mmi-loss" name="test_pipeline.py::test_stage[k2-mmi-loss] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-mmi-loss" name="test_pipeline.py::test_stage[k2-mmi-loss] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-mmi-loss" name="test_pipeline.py::test_stage[k2-mmi-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_pipeline.py::test_stage[k2-rnnt-loss] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_pipeline.py::test_stage[k2-rnnt-loss] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_pipeline.py::test_stage[k2-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_pipeline.py::test_stage[numba-rnnt-loss] on cpu" time="0.54"></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_pipeline.py::test_stage[numba-rnnt-loss] on cpu-scalar (stand-in)" time="0.55"></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_pipeline.py::test_stage[numba-rnnt-loss] on cudasim (stand-in)" time="0.85"></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_pipeline.py::test_stage[numba-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_pipeline.py::test_stage[torchaudio-rnnt-loss] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_pipeline.py::test_stage[torchaudio-rnnt-loss] on cpu-scalar (stand-in)" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_pipeline.py::test_stage[torchaudio-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.backward" name="test_pipeline.py::test_stage[backward] on cpu" time="0.22"></testcase>
  <testcase classname="torch2.13.backward" name="test_pipeline.py::test_stage[backward] on cpu-scalar (stand-in)" time="0.28"></testcase>
  <testcase classname="torch2.13.backward" name="test_pipeline.py::test_stage[backward] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.backward" name="test_pipeline.py::test_stage[backward] on fake-device (stand-in)" time="0.32"></testcase>
  <testcase classname="torch2.13.backward" name="test_pipeline.py::test_stage[backward] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.backward" name="test_pipeline.py::test_stage[backward] on cpu+fp16" time="0.41"></testcase>
  <testcase classname="torch2.13.backward" name="test_pipeline.py::test_stage[backward] on cpu+bf16" time="0.37"></testcase>
  <testcase classname="torch2.13.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cpu+fp16" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-backward" name="test_pipeline.py::test_stage[k2-backward] on cpu+bf16" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.optimizer" name="test_pipeline.py::test_stage[optimizer] on cpu" time="1.06"></testcase>
  <testcase classname="torch2.13.optimizer" name="test_pipeline.py::test_stage[optimizer] on cpu-scalar (stand-in)" time="0.97"></testcase>
  <testcase classname="torch2.13.optimizer" name="test_pipeline.py::test_stage[optimizer] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.optimizer" name="test_pipeline.py::test_stage[optimizer] on fake-device (stand-in)" time="0.22"></testcase>
  <testcase classname="torch2.13.training-loop" name="test_pipeline.py::test_stage[training-loop] on cpu" time="0.02"></testcase>
  <testcase classname="torch2.13.training-loop" name="test_pipeline.py::test_stage[training-loop] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch2.13.training-loop" name="test_pipeline.py::test_stage[training-loop] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.training-loop" name="test_pipeline.py::test_stage[training-loop] on fake-device (stand-in)" time="0.05"></testcase>
  <testcase classname="torch2.13.batch-types" name="test_pipeline.py::test_stage[batch-types] on cpu" time="0.17"></testcase>
  <testcase classname="torch2.13.batch-types" name="test_pipeline.py::test_stage[batch-types] on cpu-scalar (stand-in)" time="0.15"></testcase>
  <testcase classname="torch2.13.batch-types" name="test_pipeline.py::test_stage[batch-types] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cpu" time="0.01"></testcase>
  <testcase classname="torch2.13.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch2.13.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cuda:0+tf32" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cpu+fp16" time="0.01"></testcase>
  <testcase classname="torch2.13.grad-scaler" name="test_pipeline.py::test_stage[grad-scaler] on cpu+bf16" time="0.01"></testcase>
  <testcase classname="torch2.13.checkpoint" name="test_pipeline.py::test_stage[checkpoint] on cpu" time="0.03"></testcase>
  <testcase classname="torch2.13.checkpoint" name="test_pipeline.py::test_stage[checkpoint] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch2.13.checkpoint" name="test_pipeline.py::test_stage[checkpoint] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.data-parallel" name="test_pipeline.py::test_stage[data-parallel] on cpu" time="0.02"></testcase>
  <testcase classname="torch2.13.data-parallel" name="test_pipeline.py::test_stage[data-parallel] on cpu-scalar (stand-in)" time="0.02"></testcase>
  <testcase classname="torch2.13.data-parallel" name="test_pipeline.py::test_stage[data-parallel] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ddp" name="test_pipeline.py::test_stage[ddp] on cpu" time="7.52"></testcase>
  <testcase classname="torch2.13.ddp" name="test_pipeline.py::test_stage[ddp] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.lightning" name="test_pipeline.py::test_stage[lightning] on cpu" time="0"><skipped message="not run: pytorch_lightning is not installed"></skipped></testcase>
  <testcase classname="torch2.13.lightning" name="test_pipeline.py::test_stage[lightning] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-greedy" name="test_pipeline.py::test_stage[ctc-greedy] on cpu" time="0.01"></testcase>
  <testcase classname="torch2.13.ctc-greedy" name="test_pipeline.py::test_stage[ctc-greedy] on cpu-scalar (stand-in)" time="0.01"></testcase>
  <testcase classname="torch2.13.ctc-greedy" name="test_pipeline.py::test_stage[ctc-greedy] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-greedy" name="test_pipeline.py::test_stage[ctc-greedy] on fake-device (stand-in)" time="0.01"></testcase>
  <testcase classname="torch2.13.ctc-prefix-search" name="test_pipeline.py::test_stage[ctc-prefix-search] on cpu" time="0.04"></testcase>
  <testcase classname="torch2.13.ctc-prefix-search" name="test_pipeline.py::test_stage[ctc-prefix-search] on cpu-scalar (stand-in)" time="0.04"></testcase>
  <testcase classname="torch2.13.ctc-prefix-search" name="test_pipeline.py::test_stage[ctc-prefix-search] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-prefix-search" name="test_pipeline.py::test_stage[ctc-prefix-search] on fake-device (stand-in)" time="0.06"></testcase>
  <testcase classname="torch2.13.transducer-greedy" name="test_pipeline.py::test_stage[transducer-greedy] on cpu" time="0.1"></testcase>
  <testcase classname="torch2.13.transducer-greedy" name="test_pipeline.py::test_stage[transducer-greedy] on cpu-scalar (stand-in)" time="0.08"></testcase>
  <testcase classname="torch2.13.transducer-greedy" name="test_pipeline.py::test_stage[transducer-greedy] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.transducer-greedy" name="test_pipeline.py::test_stage[transducer-greedy] on fake-device (stand-in)" time="0.57"></testcase>
  <testcase classname="torch2.13.modified-beam-search" name="test_pipeline.py::test_stage[modified-beam-search] on cpu" time="0.15"></testcase>
  <testcase classname="torch2.13.modified-beam-search" name="test_pipeline.py::test_stage[modified-beam-search] on cpu-scalar (stand-in)" time="0.23"></testcase>
  <testcase classname="torch2.13.modified-beam-search" name="test_pipeline.py::test_stage[modified-beam-search] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.modified-beam-search" name="test_pipeline.py::test_stage[modified-beam-search] on fake-device (stand-in)" time="1.45"></testcase>
  <testcase classname="torch2.13.k2-hlg-decode" name="test_pipeline.py::test_stage[k2-hlg-decode] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-hlg-decode" name="test_pipeline.py::test_stage[k2-hlg-decode] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-hlg-decode" name="test_pipeline.py::test_stage[k2-hlg-decode] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-rescoring" name="test_pipeline.py::test_stage[k2-rescoring] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-rescoring" name="test_pipeline.py::test_stage[k2-rescoring] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-rescoring" name="test_pipeline.py::test_stage[k2-rescoring] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-fast-beam-search" name="test_pipeline.py::test_stage[k2-fast-beam-search] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-fast-beam-search" name="test_pipeline.py::test_stage[k2-fast-beam-search] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-fast-beam-search" name="test_pipeline.py::test_stage[k2-fast-beam-search] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-nbest" name="test_pipeline.py::test_stage[k2-nbest] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-nbest" name="test_pipeline.py::test_stage[k2-nbest] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-nbest" name="test_pipeline.py::test_stage[k2-nbest] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-alignment" name="test_pipeline.py::test_stage[k2-alignment] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-alignment" name="test_pipeline.py::test_stage[k2-alignment] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-alignment" name="test_pipeline.py::test_stage[k2-alignment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-alignment" name="test_pipeline.py::test_stage[torchaudio-alignment] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-alignment" name="test_pipeline.py::test_stage[torchaudio-alignment] on cpu-scalar (stand-in)" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-alignment" name="test_pipeline.py::test_stage[torchaudio-alignment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.audio-io" name="test_audio.py::test_soundfile[wav] on cpu" time="0"><skipped message="not run: soundfile is not installed"></skipped></testcase>
  <testcase classname="torch2.13.audio-io" name="test_audio.py::test_soundfile[flac] on cpu" time="0"><skipped message="not run: soundfile is not installed"></skipped></testcase>
  <testcase classname="torch2.13.audio-io" name="test_audio.py::test_torchaudio[wav-sox] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.audio-io" name="test_audio.py::test_torchaudio[wav-soundfile] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.audio-io" name="test_audio.py::test_torchaudio[wav-ffmpeg] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.audio-io" name="test_audio.py::test_torchaudio[wav-torchcodec] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.audio-io" name="test_audio.py::test_torchaudio[flac-sox] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.audio-io" name="test_audio.py::test_torchaudio[flac-soundfile] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.audio-io" name="test_audio.py::test_torchaudio[flac-ffmpeg] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.audio-io" name="test_audio.py::test_torchaudio[flac-torchcodec] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.kernel-dispatch" name="test_kernel_toolchain.py::test_launch_shapes on cpu" time="0.06"></testcase>
  <testcase classname="torch2.13.kernel-ptx" name="test_kernel_toolchain.py::test_ptx on cpu" time="1.28"></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-batch] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-frames] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-vocabulary] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_sizes.py::test_beyond_the_librarys_limit[k2-ctc-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_sizes.py::test_beyond_the_librarys_limit[torchaudio-rnnt-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.features" name="test_properties.py::test_property[features-referee] on cpu" time="0.51"></testcase>
  <testcase classname="torch2.13.features" name="test_properties.py::test_property[features-referee] on cpu-scalar (stand-in)" time="0.3"></testcase>
  <testcase classname="torch2.13.features" name="test_properties.py::test_property[features-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.features" name="test_properties.py::test_property[features-referee] on fake-device (stand-in)" time="0.67"></testcase>
  <testcase classname="torch2.13.specaugment" name="test_properties.py::test_property[specaugment-referee] on cpu" time="0.22"></testcase>
  <testcase classname="torch2.13.specaugment" name="test_properties.py::test_property[specaugment-referee] on cpu-scalar (stand-in)" time="0.21"></testcase>
  <testcase classname="torch2.13.specaugment" name="test_properties.py::test_property[specaugment-referee] on cudasim (stand-in)" time="1.23"></testcase>
  <testcase classname="torch2.13.specaugment" name="test_properties.py::test_property[specaugment-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.label-smoothing" name="test_properties.py::test_property[label-smoothing-referee] on cpu" time="0.29"></testcase>
  <testcase classname="torch2.13.label-smoothing" name="test_properties.py::test_property[label-smoothing-referee] on cpu-scalar (stand-in)" time="0.23"></testcase>
  <testcase classname="torch2.13.label-smoothing" name="test_properties.py::test_property[label-smoothing-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.label-smoothing" name="test_properties.py::test_property[label-smoothing-referee] on fake-device (stand-in)" time="0.67"></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_properties.py::test_property[ctc-loss-referee] on cpu" time="0.34"></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_properties.py::test_property[ctc-loss-referee] on cpu-scalar (stand-in)" time="0.4"></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_properties.py::test_property[ctc-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_properties.py::test_property[ctc-loss-referee] on fake-device (stand-in)" time="0.73"></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-referee] on cpu" time="0.29"></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-referee] on cpu-scalar (stand-in)" time="0.38"></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-referee] on fake-device (stand-in)" time="1.21"></testcase>
  <testcase classname="torch2.13.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-referee] on cpu" time="0.23"></testcase>
  <testcase classname="torch2.13.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-referee] on cpu-scalar (stand-in)" time="0.21"></testcase>
  <testcase classname="torch2.13.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-referee] on fake-device (stand-in)" time="0.62"></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-referee] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-referee] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-referee] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-referee] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-referee] on cpu" time="0.06"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-referee] on cpu-scalar (stand-in)" time="0.01"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-simple-loss" name="test_properties.py::test_property[k2-simple-loss-referee] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-simple-loss" name="test_properties.py::test_property[k2-simple-loss-referee] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-simple-loss" name="test_properties.py::test_property[k2-simple-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-pruned-loss" name="test_properties.py::test_property[k2-pruned-loss-referee] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-pruned-loss" name="test_properties.py::test_property[k2-pruned-loss-referee] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-pruned-loss" name="test_properties.py::test_property[k2-pruned-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-referee] on cpu" time="0.25"></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-referee] on cpu-scalar (stand-in)" time="0.28"></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-referee] on cudasim (stand-in)" time="2.56"></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-referee] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-referee] on cpu-scalar (stand-in)" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_properties.py::test_property[k2-connect-referee] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_properties.py::test_property[k2-connect-referee] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_properties.py::test_property[k2-connect-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-referee] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-referee] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-referee] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-referee] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_properties.py::test_property[k2-scores-referee] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_properties.py::test_property[k2-scores-referee] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_properties.py::test_property[k2-scores-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_properties.py::test_property[k2-invert-referee] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_properties.py::test_property[k2-invert-referee] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_properties.py::test_property[k2-invert-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-intersect" name="test_properties.py::test_property[k2-intersect-referee] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-intersect" name="test_properties.py::test_property[k2-intersect-referee] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-intersect" name="test_properties.py::test_property[k2-intersect-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_properties.py::test_property[k2-save-load-referee] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_properties.py::test_property[k2-save-load-referee] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_properties.py::test_property[k2-save-load-referee] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.features" name="test_properties.py::test_property[features-order] on cpu" time="0.28"></testcase>
  <testcase classname="torch2.13.features" name="test_properties.py::test_property[features-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.specaugment" name="test_properties.py::test_property[specaugment-order] on cpu" time="0.21"></testcase>
  <testcase classname="torch2.13.specaugment" name="test_properties.py::test_property[specaugment-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.label-smoothing" name="test_properties.py::test_property[label-smoothing-order] on cpu" time="0.28"></testcase>
  <testcase classname="torch2.13.label-smoothing" name="test_properties.py::test_property[label-smoothing-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_properties.py::test_property[ctc-loss-order] on cpu" time="0.37"></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_properties.py::test_property[ctc-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-order] on cpu" time="0.38"></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-order] on cpu" time="0.38"></testcase>
  <testcase classname="torch2.13.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-order] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-order] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-order] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-simple-loss" name="test_properties.py::test_property[k2-simple-loss-order] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-simple-loss" name="test_properties.py::test_property[k2-simple-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-pruned-loss" name="test_properties.py::test_property[k2-pruned-loss-order] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-pruned-loss" name="test_properties.py::test_property[k2-pruned-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-order] on cpu" time="0.4"></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-order] on cuda:0" time="0.01"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-order] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_properties.py::test_property[k2-connect-order] on cpu" time="0.01"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_properties.py::test_property[k2-connect-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-order] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-order] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_properties.py::test_property[k2-scores-order] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_properties.py::test_property[k2-scores-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_properties.py::test_property[k2-invert-order] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_properties.py::test_property[k2-invert-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-intersect" name="test_properties.py::test_property[k2-intersect-order] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-intersect" name="test_properties.py::test_property[k2-intersect-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_properties.py::test_property[k2-save-load-order] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_properties.py::test_property[k2-save-load-order] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_properties.py::test_property[ctc-loss-padding] on cpu" time="0.38"></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_properties.py::test_property[ctc-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-padding] on cpu" time="0.45"></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_properties.py::test_property[ctc-loss-cudnn-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-padding] on cpu" time="0.4"></testcase>
  <testcase classname="torch2.13.ctc-loss-arguments" name="test_properties.py::test_property[ctc-loss-arguments-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-padding] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_properties.py::test_property[k2-ctc-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-padding] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-mmi-loss" name="test_properties.py::test_property[k2-mmi-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-padding] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_properties.py::test_property[k2-rnnt-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-padding] on cpu" time="0.29"></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_properties.py::test_property[numba-rnnt-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-padding] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_properties.py::test_property[torchaudio-rnnt-loss-padding] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_properties.py::test_property[k2-connect-totals] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_properties.py::test_property[k2-connect-totals] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-totals] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_properties.py::test_property[k2-top-sort-totals] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-totals] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_properties.py::test_property[k2-arc-sort-totals] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_properties.py::test_property[k2-invert-totals] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_properties.py::test_property[k2-invert-totals] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.features" name="test_pipeline.py::test_repeated[features] on cpu" time="0.22"></testcase>
  <testcase classname="torch2.13.features" name="test_pipeline.py::test_repeated[features] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.specaugment" name="test_pipeline.py::test_repeated[specaugment] on cpu" time="0.08"></testcase>
  <testcase classname="torch2.13.specaugment" name="test_pipeline.py::test_repeated[specaugment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.encoder" name="test_pipeline.py::test_repeated[encoder] on cpu" time="0.13"></testcase>
  <testcase classname="torch2.13.encoder" name="test_pipeline.py::test_repeated[encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.streaming-encoder" name="test_pipeline.py::test_repeated[streaming-encoder] on cpu" time="0.07"></testcase>
  <testcase classname="torch2.13.streaming-encoder" name="test_pipeline.py::test_repeated[streaming-encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.bilstm-encoder" name="test_pipeline.py::test_repeated[bilstm-encoder] on cpu" time="0.11"></testcase>
  <testcase classname="torch2.13.bilstm-encoder" name="test_pipeline.py::test_repeated[bilstm-encoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.heads" name="test_pipeline.py::test_repeated[heads] on cpu" time="0.05"></testcase>
  <testcase classname="torch2.13.heads" name="test_pipeline.py::test_repeated[heads] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.lstm-predictor" name="test_pipeline.py::test_repeated[lstm-predictor] on cpu" time="0.04"></testcase>
  <testcase classname="torch2.13.lstm-predictor" name="test_pipeline.py::test_repeated[lstm-predictor] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.attention-decoder" name="test_pipeline.py::test_repeated[attention-decoder] on cpu" time="0.03"></testcase>
  <testcase classname="torch2.13.attention-decoder" name="test_pipeline.py::test_repeated[attention-decoder] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_pipeline.py::test_repeated[ctc-loss] on cpu" time="0.04"></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_pipeline.py::test_repeated[ctc-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_pipeline.py::test_repeated[ctc-loss-cudnn] on cpu" time="0.04"></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_pipeline.py::test_repeated[ctc-loss-cudnn] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_pipeline.py::test_repeated[k2-ctc-loss] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_pipeline.py::test_repeated[k2-ctc-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-mmi-loss" name="test_pipeline.py::test_repeated[k2-mmi-loss] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-mmi-loss" name="test_pipeline.py::test_repeated[k2-mmi-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_pipeline.py::test_repeated[k2-rnnt-loss] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_pipeline.py::test_repeated[k2-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_pipeline.py::test_repeated[numba-rnnt-loss] on cpu" time="0.02"></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_pipeline.py::test_repeated[numba-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_pipeline.py::test_repeated[torchaudio-rnnt-loss] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_pipeline.py::test_repeated[torchaudio-rnnt-loss] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.backward" name="test_pipeline.py::test_repeated[backward] on cpu" time="0.33"></testcase>
  <testcase classname="torch2.13.backward" name="test_pipeline.py::test_repeated[backward] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-backward" name="test_pipeline.py::test_repeated[k2-backward] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-backward" name="test_pipeline.py::test_repeated[k2-backward] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.optimizer" name="test_pipeline.py::test_repeated[optimizer] on cpu" time="0.07"></testcase>
  <testcase classname="torch2.13.optimizer" name="test_pipeline.py::test_repeated[optimizer] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.training-loop" name="test_pipeline.py::test_repeated[training-loop] on cpu" time="0.03"></testcase>
  <testcase classname="torch2.13.training-loop" name="test_pipeline.py::test_repeated[training-loop] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.batch-types" name="test_pipeline.py::test_repeated[batch-types] on cpu" time="0.61"></testcase>
  <testcase classname="torch2.13.batch-types" name="test_pipeline.py::test_repeated[batch-types] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.grad-scaler" name="test_pipeline.py::test_repeated[grad-scaler] on cpu" time="0.04"></testcase>
  <testcase classname="torch2.13.grad-scaler" name="test_pipeline.py::test_repeated[grad-scaler] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.checkpoint" name="test_pipeline.py::test_repeated[checkpoint] on cpu" time="0.06"></testcase>
  <testcase classname="torch2.13.checkpoint" name="test_pipeline.py::test_repeated[checkpoint] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.data-parallel" name="test_pipeline.py::test_repeated[data-parallel] on cpu" time="0.04"></testcase>
  <testcase classname="torch2.13.data-parallel" name="test_pipeline.py::test_repeated[data-parallel] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-greedy" name="test_pipeline.py::test_repeated[ctc-greedy] on cpu" time="0.01"></testcase>
  <testcase classname="torch2.13.ctc-greedy" name="test_pipeline.py::test_repeated[ctc-greedy] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-prefix-search" name="test_pipeline.py::test_repeated[ctc-prefix-search] on cpu" time="0.19"></testcase>
  <testcase classname="torch2.13.ctc-prefix-search" name="test_pipeline.py::test_repeated[ctc-prefix-search] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.transducer-greedy" name="test_pipeline.py::test_repeated[transducer-greedy] on cpu" time="0.23"></testcase>
  <testcase classname="torch2.13.transducer-greedy" name="test_pipeline.py::test_repeated[transducer-greedy] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.modified-beam-search" name="test_pipeline.py::test_repeated[modified-beam-search] on cpu" time="0.36"></testcase>
  <testcase classname="torch2.13.modified-beam-search" name="test_pipeline.py::test_repeated[modified-beam-search] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-hlg-decode" name="test_pipeline.py::test_repeated[k2-hlg-decode] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-hlg-decode" name="test_pipeline.py::test_repeated[k2-hlg-decode] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-rescoring" name="test_pipeline.py::test_repeated[k2-rescoring] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-rescoring" name="test_pipeline.py::test_repeated[k2-rescoring] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-fast-beam-search" name="test_pipeline.py::test_repeated[k2-fast-beam-search] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-fast-beam-search" name="test_pipeline.py::test_repeated[k2-fast-beam-search] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-nbest" name="test_pipeline.py::test_repeated[k2-nbest] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-nbest" name="test_pipeline.py::test_repeated[k2-nbest] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-alignment" name="test_pipeline.py::test_repeated[k2-alignment] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-alignment" name="test_pipeline.py::test_repeated[k2-alignment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-alignment" name="test_pipeline.py::test_repeated[torchaudio-alignment] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-alignment" name="test_pipeline.py::test_repeated[torchaudio-alignment] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/one_member_empty.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/one_member_empty.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/one_member_empty.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/one_member_empty.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/one_member_empty.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/one_member_empty.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/one_member_empty.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/one_member_empty.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/ragged_with_symbols.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/ragged_with_symbols.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/ragged_with_symbols.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/ragged_with_symbols.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/ragged_with_symbols.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/ragged_with_symbols.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/ragged_with_symbols.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/ragged_with_symbols.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/single.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/single.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/single.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/single.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/single.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/single.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/single.pt] on cuda:0" time="0.01"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/single.pt] on cpu" time="0.01"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/single.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/single.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/single.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/single.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/single.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/single.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector_pre_zip.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_saved.py::test_lattice[k2-connect-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector_pre_zip.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_saved.py::test_lattice[k2-top-sort-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector_pre_zip.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_saved.py::test_lattice[k2-arc-sort-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector_pre_zip.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_saved.py::test_lattice[k2-scores-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector_pre_zip.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_saved.py::test_lattice[k2-invert-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector_pre_zip.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector_pre_zip.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-save-load" name="test_saved.py::test_lattice[k2-save-load-lattices/vector_pre_zip.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.encoder" name="test_saved.py::test_batch[encoder-batches/lhotse.pt] on cpu" time="0.07"></testcase>
  <testcase classname="torch2.13.encoder" name="test_saved.py::test_batch[encoder-batches/lhotse.pt] on cpu-scalar (stand-in)" time="0.07"></testcase>
  <testcase classname="torch2.13.encoder" name="test_saved.py::test_batch[encoder-batches/lhotse.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.encoder" name="test_saved.py::test_batch[encoder-batches/lhotse.pt] on fake-device (stand-in)" time="0.2"></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_saved.py::test_batch[ctc-loss-batches/lhotse.pt] on cpu" time="0.13"></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_saved.py::test_batch[ctc-loss-batches/lhotse.pt] on cpu-scalar (stand-in)" time="0.11"></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_saved.py::test_batch[ctc-loss-batches/lhotse.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_saved.py::test_batch[ctc-loss-batches/lhotse.pt] on fake-device (stand-in)" time="0.12"></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_saved.py::test_batch[ctc-loss-cudnn-batches/lhotse.pt] on cpu" time="0.07"></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_saved.py::test_batch[ctc-loss-cudnn-batches/lhotse.pt] on cpu-scalar (stand-in)" time="0.07"></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_saved.py::test_batch[ctc-loss-cudnn-batches/lhotse.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_saved.py::test_batch[ctc-loss-cudnn-batches/lhotse.pt] on fake-device (stand-in)" time="0.11"></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_saved.py::test_batch[k2-ctc-loss-batches/lhotse.pt] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_saved.py::test_batch[k2-ctc-loss-batches/lhotse.pt] on cpu-scalar (stand-in)" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_saved.py::test_batch[k2-ctc-loss-batches/lhotse.pt] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.chain" name="test_chain.py::test_chain on cpu" time="2.34"></testcase>
  <testcase classname="torch2.13.chain" name="test_chain.py::test_chain on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-arcs] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-arcs] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-batch] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-states] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-arc-sort" name="test_sizes.py::test_ladder[k2-arc-sort-states] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_sizes.py::test_ladder[k2-connect-arcs] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_sizes.py::test_ladder[k2-connect-arcs] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_sizes.py::test_ladder[k2-connect-batch] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_sizes.py::test_ladder[k2-connect-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_sizes.py::test_ladder[k2-connect-states] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-connect" name="test_sizes.py::test_ladder[k2-connect-states] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-batch] on cpu" time="2.01"></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-batch] on cpu" time="2.19"></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-batch] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-frames] on cpu" time="0.67"></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-frames] on cpu" time="0.16"></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-frames] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-tokens] on cpu" time="1.53"></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-tokens] on cpu" time="0.42"></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-tokens] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-vocabulary] on cpu" time="0.27"></testcase>
  <testcase classname="torch2.13.ctc-loss" name="test_sizes.py::test_ladder[ctc-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-vocabulary] on cpu" time="0.11"></testcase>
  <testcase classname="torch2.13.ctc-loss-cudnn" name="test_sizes.py::test_ladder[ctc-loss-cudnn-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-vocabulary] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-ctc-loss" name="test_sizes.py::test_ladder[k2-ctc-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.features" name="test_sizes.py::test_ladder[features-batch] on cpu" time="2.71"></testcase>
  <testcase classname="torch2.13.features" name="test_sizes.py::test_ladder[features-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.features" name="test_sizes.py::test_ladder[features-frames] on cpu" time="0.07"></testcase>
  <testcase classname="torch2.13.features" name="test_sizes.py::test_ladder[features-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-intersect" name="test_sizes.py::test_ladder[k2-intersect-states] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-intersect" name="test_sizes.py::test_ladder[k2-intersect-states] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_sizes.py::test_ladder[k2-invert-states] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-invert" name="test_sizes.py::test_ladder[k2-invert-states] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-batch] on cpu" time="0.25"></testcase>
  <testcase classname="torch2.13.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-tokens] on cpu" time="0.19"></testcase>
  <testcase classname="torch2.13.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-vocabulary] on cpu" time="0.09"></testcase>
  <testcase classname="torch2.13.label-smoothing" name="test_sizes.py::test_ladder[label-smoothing-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-batch] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-frames] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-tokens] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-vocabulary] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-pruned-loss" name="test_sizes.py::test_ladder[k2-pruned-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-batch] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-batch] on cpu" time="0.71"></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-batch] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-frames] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-frames] on cpu" time="0.54"></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-frames] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-tokens] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-tokens] on cpu" time="2.25"></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-tokens] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-tokens] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-vocabulary] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-rnnt-loss" name="test_sizes.py::test_ladder[k2-rnnt-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-vocabulary] on cpu" time="0.34"></testcase>
  <testcase classname="torch2.13.numba-rnnt-loss" name="test_sizes.py::test_ladder[numba-rnnt-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-vocabulary] on cpu" time="0"><skipped message="not run: torchaudio is not installed"></skipped></testcase>
  <testcase classname="torch2.13.torchaudio-rnnt-loss" name="test_sizes.py::test_ladder[torchaudio-rnnt-loss-vocabulary] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_sizes.py::test_ladder[k2-scores-arcs] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_sizes.py::test_ladder[k2-scores-arcs] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_sizes.py::test_ladder[k2-scores-batch] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_sizes.py::test_ladder[k2-scores-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_sizes.py::test_ladder[k2-scores-states] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-scores" name="test_sizes.py::test_ladder[k2-scores-states] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.specaugment" name="test_sizes.py::test_ladder[specaugment-batch] on cpu" time="0.08"></testcase>
  <testcase classname="torch2.13.specaugment" name="test_sizes.py::test_ladder[specaugment-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.specaugment" name="test_sizes.py::test_ladder[specaugment-frames] on cpu" time="0.05"></testcase>
  <testcase classname="torch2.13.specaugment" name="test_sizes.py::test_ladder[specaugment-frames] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-arcs] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-arcs] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-batch] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-batch] on cuda:0" time="0"><skipped message="not run: no GPU"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-states] on cpu" time="0"><skipped message="not run: k2 is not installed"></skipped></testcase>
  <testcase classname="torch2.13.k2-top-sort" name="test_sizes.py::test_ladder[k2-top-sort-states] on cuda:0" time="0.19"><skipped message="not run: no GPU"></skipped></testcase>
</testsuite>
</testsuites>
