node box
policy
  windows: {workday: {hours: Mon-Fri 09:00-18:00, except: [2027-01-06]}}
  rules: [{during: workday, max_time: 1h}]
user1: submit --time 30h
job 1 idle expected "Tue 18:00"
at wed 12:00
job 1 running started "Tue 18:00"
