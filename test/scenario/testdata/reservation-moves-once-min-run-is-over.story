node box1
node box2
user1: reserve --gpus 4 --for 4h
user2: submit --gpus 4
crash box1
reservation r1 at-risk
at 09:01
event 09:00 "reservation r1 has moved to box2"
job 1 idle
