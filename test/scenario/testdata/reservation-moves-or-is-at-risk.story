node box1
node box2
user1: reserve --gpus 4 --at 12:00 --for 2h
node box1 --gpus 3
reservation r1 upcoming on box2
event 08:00 "reservation r1 has moved to box2"
crash box2
reservation r1 at-risk reason "node box2 is lost"
event 08:00 "reservation r1 is at risk"
node box2 --gpus 3
reservation r1 at-risk reason "1 GPU short"
user1: submit --gpus 3 --reservation r1
why 1 start 12:00 guaranteed no
at 12:00
job 1 running in r1
node box2
reservation r1 active
