node box
policy short-jobs-by-day.yaml
at 10:00
user1: submit --gpus 1 --time 1h
user1: submit --gpus 1 --time 8h
user1: submit --gpus 1 --time 2d
user2: shell --gpus 1
job 1 running
job 4 running limit 4h
why 2 start 18:00 says "rule short-jobs-by-day" says "With --time 1h it would start now"
at sat 12:00
job 2 failed started "Mon 18:00"
job 3 running started "Fri 18:00"
user3: shell --gpus 1 --time 9h
refused "max_time"
user3: shell --gpus 1
user3: shell --gpus 1
user3: shell --gpus 1
refused "max_per_user"
