node box
user1: reserve --gpus 4 --at 10:00 --for 1h
user2: submit --gpus 2 --linger 1h
warned "may be evicted for reservation r1 (user1) at 10:00" "--time"
why 1 says "If it is still running at 10:00, it is evicted for reservation r1"
at 09:01
user2: submit --gpus 2
unwarned
job 2 idle expected 11:00 reason "reservation r1 (user1) has 4 GPUs from 10:00 until 11:00"
at 10:00
event 09:59:29 "job 1.0 is being evicted for reservation r1 (user1), and has 30s to exit"
event 09:59:59 "job 1.0 is back in the queue"
at 11:00
job 1 running attempts 2
