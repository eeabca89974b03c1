# It takes two users whose jobs do well elsewhere to drain a node.
node box1
node box2 --gpus 1
break box2
user1: submit --gpus 1 --count 40 --runs 10m
after 15m
never "drained"
user2: submit --gpus 1 --count 40 --runs 10m
after 1h
event 08:25:41 "node box2 takes no more jobs: drained because the jobs of user1 and user2 fail there at once (exit status 1)"
