# The jobs fail on two nodes, but still run on a third.
node box1
node box2
node box3
break box2
break box3
user1: submit --gpus 4 --count 100 --runs 1h
after 10s
count idle 89 running 1
