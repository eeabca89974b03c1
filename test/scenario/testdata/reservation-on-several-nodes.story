# It is lent and taken back on both nodes, and a part never moves in with the other.
node box1
node box2
user1: reserve --nodes 2 --gpus 2 --for 3h
user1: submit --gpus 2 --count 2 --reservation r1 --runs 5m
job 1 running in r1
at 08:30
reservation r1 lent
user2: submit --gpus 4 --count 2 --opportunistic --linger 10s
job 2 running
user1: submit --nodes 2 --gpus 2 --time 10m
at 08:31
job 3 running started 08:30:10 on box1,box2 in r1
at 08:45
crash box2
reservation r1 at-risk reason "node box2 is lost"
node box3
reservation r1 active
user1: submit --nodes 2 --gpus 2 --time 10m --reservation r1
at 08:46
job 4 running on box1,box3 in r1
