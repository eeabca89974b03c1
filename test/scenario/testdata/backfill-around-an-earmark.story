# Only a job whose limit plus grace ends by the earmark may pass the blocked job.
node box
policy
  queue: easy
user1: submit --gpus 2 --time 2h
user2: submit --gpus 4 --time 1h
user3: submit --gpus 1 --time 2h1s
user3: submit --gpus 1 --time 2h
user3: submit --gpus 1
job 2 idle expected 10:00:30 reason "job 1.0 (user1) holds 2 GPUs until 10:00"
job 3 idle reason "job 2.0 (user2) has an earmark on 4 GPUs from 10:00"
job 4 running started 08:00
job 5 idle
calendar earmark 2.0 10:00:30 11:01
at 10:00
job 1 failed ended 10:00 reason "time limit of 2h reached"
job 2 running started 10:00
