# Each node has a gap before 12:00, but not the same one.
node box1
node box2
user1: submit --gpus 4 --time 2h
user3: reserve --gpus 2 --node box2 --at 10:30 --for 90m
user2: submit --nodes 2 --gpus 4 --time 1h
why 2 start 12:00 says "job 1.0 (user1) holds 4 GPUs" says "reservation r1 (user3)" says "--time 15m"
at 11:59
job 2 idle
at 12:00
job 2 running started 12:00
