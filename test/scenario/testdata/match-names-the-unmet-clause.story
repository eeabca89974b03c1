node box1 --gpus 2 --capabilities 7
node box2 --gpus 4 --cpus 8 --capabilities 9
user1: submit --require "TotalCpus > 4 && TARGET.CUDACapability > 9"
warned "waits until a node joins" "TARGET.CUDACapability > 9 (CUDACapability is 7.0 or 9.0)"
why 1 start unknown says "no node meets its requirement TARGET.CUDACapability > 9" omits "TotalCpus"
user1: submit --require "TotalCpus > 8 && TotalGPUs > 2"
job 2 idle reason "TotalGPUs > 2 as well as the clauses before it (TotalGPUs is 2)"
user1: submit --require HasData
job 3 idle reason "HasData (HasData is undefined)"
user1: submit --gpus 3 --require-gpus "Capability < 8"
job 4 idle reason "no node that is large enough has 3 GPUs with Capability < 8 (Capability is 9.0)"
user1: submit --gpus 5 --require true
refused "no node has 5 GPUs"

# None of them keeps anything from others, and each starts once it can.
user2: submit --gpus 4
job 5 running on box2
node box3 --capabilities 10 --cpus 8 --gpus 1
job 1 running on box3
user1: edit 3 --require true
job 3 running

user1: reserve --gpus 2 --for 1h --node box1
user1: submit --gpus 1 --reservation r1 --require "CUDACapability > 8"
refused "no node of reservation r1 meets its requirement CUDACapability > 8"
