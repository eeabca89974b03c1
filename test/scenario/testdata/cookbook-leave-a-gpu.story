node box
policy leave-a-gpu.yaml
user1: submit --gpus 4
refused "rule leave-a-gpu"
user2: shell --gpus 1 --runs 1h
user1: submit --gpus 1 --count 4
count running 4
at 10:00
job 2.3 idle reason "rule leave-a-gpu"
user1: rm 2.1
job 2.3 running
user2: shell --gpus 1
job 3 running
user3: shell --gpus 1 --time 9h
refused "max_time"
user3: shell --gpus 1
user3: shell --gpus 1
user3: shell --gpus 1
refused "max_per_user"
