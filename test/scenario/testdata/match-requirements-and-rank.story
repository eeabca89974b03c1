node box1 --gpus 2 --capabilities 7
node box2 --gpus 4 --capabilities 9
node box3 --gpus 8 --capabilities 9
user1: submit --gpus 1 --require "CUDACapability >= 8" --runs 1m
unwarned
job 1 running on box2
user1: submit --gpus 1 --prefer TotalGPUs --runs 1m
job 2 running on box3
user1: submit --nodes 2 --gpus 1 --prefer -TotalGPUs --runs 1m
job 3 running on box1,box2
after 1m

# It waits for the one node that will do, though others are idle, and keeps its place there.
user1: submit --gpus 2 --time 1h --require "CUDACapability < 8"
user2: submit --gpus 2 --time 1h --require "CUDACapability < 8"
why 5 start 09:01:30 says "job 4.0 (user1) holds 2 GPUs" says "has an earmark"
user3: submit --gpus 2 --time 3h
job 6 running on box2

# Each job of an array may want another node.
user1: submit --count 3 --require "TotalGPUs == 8 / (ProcId + 1) && ClusterId == 7" --runs 1m
unwarned
job 7.0 running on box3
job 7.1 running on box2
job 7.2 running on box1
