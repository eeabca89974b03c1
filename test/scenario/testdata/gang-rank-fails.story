node box1
node box2
user1: submit --nodes 2 --gpus 4 --rank 1 --runs 10m --exit 3 --linger 20s --retries 1
at 08:10
job 1 running reason "stopping: rank 1 on box2 failed"
at 08:11
job 1 running attempts 2 started 08:10:30
at 08:30
job 1 failed ended 08:20:50 reason "exit status 3 (rank 1 on box2)"
