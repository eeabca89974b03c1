policy
  queue: easy
node box1 --capabilities 9,7,9,7
user1: submit --gpus 1 --time 1h --require-gpus Capability>8
job 1 running gpus box1-0

# Three GPUs are free, but only one will do. The earmark keeps that very one.
user2: submit --gpus 2 --time 1h --require-gpus Capability>8
why 2 start 09:00:30 says "job 1.0 (user1) holds 1 GPU"
user3: submit --gpus 1 --time 5h --count 3
job 3.0 running gpus box1-1
job 3.1 running gpus box1-3
job 3.2 idle reason "job 2.0 (user2) has an earmark"
user3: submit --gpus 1 --time 30m
job 4 running gpus box1-2
at 09:01
job 2 running started 09:00 gpus box1-0,box1-2
