# Behind a job with no limit, backfill delays the earmarked job by a day at most.
node box
user1: submit --gpus 1 --runs 30h
user2: submit --gpus 4 --runs 1h
user3: submit --gpus 1 --time 30d
why 3 says "job 2.0 (user2) has an earmark" says "With --time 1d it would start now"
user3: submit --gpus 1 --time 1d --runs 23h --count 30
count running 4
at wed 07:00
job 1 completed ended "Tue 14:00"
job 2 completed started "Wed 06:00"
