# Batch work leaves one GPU of each node for sessions. No device is singled out.
rules:
  - name: leave-a-gpu
    leave_gpus: 1
