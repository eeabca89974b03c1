node box1
node box2
user1: submit --nodes 2 --gpus 4 --linger 10s
user2: reserve --gpus 1 --node box2 --at 10:00 --for 1h
warned "job 1.0 (user1) will be evicted"
why 1 says "on box1 and box2" says "at 10:00, it is evicted for reservation r1"
at 10:00
job 1 idle expected 11:00 reason "evicted for reservation r1"
user3: submit --gpus 4 --time 30m
job 2 running on box1
at 11:00
job 1 running attempts 2
