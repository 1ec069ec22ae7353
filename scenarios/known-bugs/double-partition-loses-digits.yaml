version: 1
name: double-partition-loses-digits
claim: A filter finds the partition of a double that no float can hold.
table: {columns: {rate: double}, partition_by: [rate]}
script:
  - append: {values: [{rate: 0.1}]}
  - read: {where: rate = 0.1}
