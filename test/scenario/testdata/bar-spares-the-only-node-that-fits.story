node box1
node box2 --gpus 8
user1: submit --gpus 8 --count 20 --runs 1s --exit 1
after 20s
count idle 0 running 0
never "takes no jobs"
