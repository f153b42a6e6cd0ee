# An rl_games agent file. `modesuite train` adds the seed, the number of steps and the folders.
params:
  torch_threads: 1
  algo: {name: a2c_continuous}
  model: {name: continuous_a2c_logstd}
  network:
    name: actor_critic
    separate: true
    space:
      continuous:
        mu_activation: None
        sigma_activation: None
        mu_init: {name: orthogonal_initializer, gain: 0.01}
        sigma_init: {name: const_initializer, val: -0.7}
        fixed_sigma: true
    mlp: {units: [128, 64], activation: elu, initializer: {name: default}}
  config:
    num_actors: 128
    horizon_length: 24
    minibatch_size: 512
    mini_epochs: 4
    learning_rate: 1.0e-3
    lr_schedule: linear
    gamma: 0.985
    tau: 0.92
    e_clip: 0.2
    entropy_coef: 0.002
    critic_coef: 1
    clip_value: false
    bounds_loss_coef: 0.005
    grad_norm: 1.0
    truncate_grads: true
    normalize_input: true
    normalize_value: true
    normalize_advantage: true
    reward_shaper: {scale_value: 1}
