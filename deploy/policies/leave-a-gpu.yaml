# Batch work leaves one GPU of each node for sessions. No device is singled out.
rules:
  - name: leave-a-gpu
    leave_gpus: 1

# Sessions go ahead of the queue, so bound them.
interactive:
  max_per_user: 2
  max_time: 8h
  max_unattached: 1h
