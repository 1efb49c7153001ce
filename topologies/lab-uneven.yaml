# The Spark benchmark's lab, with racks of six, four and two workers.
racks:
  rack1: [head, "h[01-06]"]
  rack2: h[07-10]
  rack3: h[11-12]
bandwidth: {host: 10Gbps, rack: 25Mbps}
latency: {host: 25us, rack: 25us}
cost: {host: 1, rack: 10}
