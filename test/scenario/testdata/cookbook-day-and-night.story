node box
policy day-and-night.yaml
user1: submit --gpus 4 --time 8h
user2: shell --gpus 1
job 1 idle expected 21:00
job 2 idle expected 09:00
at 19:00
job 2 failed started 09:00
user2: shell --gpus 1
job 3 running limit 1h59m
at 21:00
job 1 running started 21:00
user3: shell --gpus 1
user3: shell --gpus 1
user3: shell --gpus 1
refused "max_per_user"
