encoder: {size: [112, 56], grid: [4, 2]}
episodes: 12
look: plain
every: 10
validation_share: 0.25
channels: 8
keypoints: 4
maps: 2
hidden: 16
steps: 200
neighbours: 2
