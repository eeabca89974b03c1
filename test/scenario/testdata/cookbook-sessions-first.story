node box
policy sessions-first.yaml
user1: submit --gpus 1 --time 8h --count 3
user1: submit --gpus 1 --time 8h --runs 5m
user2: shell --gpus 2
why 3 start 08:20:30 says "may evict batch"
user1: submit --gpus 1 --time 1m
at 08:10
job 4 idle reason "rule sessions-first starts batch and grid jobs only while no session waits"
at 08:20
job 3 running started 08:20
count running 3
user3: shell --gpus 1 --time 9h
refused "max_time"
user3: shell --gpus 1
user3: shell --gpus 1
user3: shell --gpus 1
refused "max_per_user"
