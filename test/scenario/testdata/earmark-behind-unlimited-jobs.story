# A job with no limit is never evicted for an earmark, and never backfills into one.
node box
user1: submit --gpus 1 --runs 5h
user2: submit --gpus 4 --runs 1h
user3: submit --gpus 1 --runs 1h
why 2 start unknown says "job 1.0 (user1) holds 1 GPU with no time limit" says "up to 1d may backfill"
why 3 says "job 2.0 (user2) has an earmark" says "With --time" says "--opportunistic"
user3: submit --gpus 1 --time 1h --runs 30m
job 4 running
at 13:00
job 1 completed attempts 1
job 2 running started 13:00
job 3 idle
