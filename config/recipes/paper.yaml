# MoDeSuite's recipe: 30 demonstrations in one look, 14 actions, and one feature vector as the only
# input. The paper gives no token, preprocessing or k, so these are DINOv2's usual ones and k = 1.
format: 1
encoder: {size: [224, 224], fit: crop, grid: null}
actions: discrete
hand: false
hold: false
episodes: 30
look: plain
noise: 0
every: 1
validation_share: 0
steps: 4000
metric: cosine
neighbours: 1
