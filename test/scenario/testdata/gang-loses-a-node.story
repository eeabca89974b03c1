# Rank 0 crashes for want of its peer. That is not the job's fault, and it is not requeued while the
# peer may still run.
node box1
node box2
node box3
user1: submit --nodes 2 --gpus 4 --rank 0 --runs 10m --exit 1
crash box2
after 1h
job 1 running attempts 1 reason "stopping: rank 0 on box1 failed"
node box2
event 09:00 "job 1.0 is back in the queue: lost when the starter of node box2 died"
job 1 running attempts 2
