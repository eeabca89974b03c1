node box
user1: submit --gpus 4 --count 3 --linger 10s
user1: edit 1.0 --gpus 1
refused "is running"
user1: hold 1
job 1.0 running reason "stopping: held by user1"
after 1m
count held 3
user1: edit 1.1 --gpus 9
refused "no node has 9 GPUs"
user1: release 1.2
job 1.2 running
user1: release 1.2
refused "is not held"
user1: rm --all
after 1m
job 1 removed reason "removed by user1"
user1: rm 1
refused "no longer in the queue"
