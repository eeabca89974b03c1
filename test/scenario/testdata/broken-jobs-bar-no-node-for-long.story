# Jobs that fail everywhere are the jobs' fault, and run out at full speed.
node box1
node box2
node box3
user1: submit --gpus 4 --count 90 --runs 1s --exit 1
user2: submit --gpus 4 --count 90 --runs 1s --exit 1
after 70s
count idle 0 running 0
never "drained"
