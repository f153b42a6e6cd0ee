# An rl_games agent file. `modesuite train` adds the seed, the number of steps and the folders.
params:
  torch_threads: 1
  algo: {name: sac}
  model: {name: soft_actor_critic}
  network:
    name: soft_actor_critic
    separate: true
    space: {continuous: {}}
    mlp: {units: [128, 64], activation: relu, initializer: {name: default}}
    log_std_bounds: [-5, 2]
  config:
    num_actors: 32
    num_steps_per_episode: 16
    num_updates_per_step: 4
    num_warmup_frames: 4096
    batch_size: 256
    replay_buffer_size: 200000
    gamma: 0.98
    critic_tau: 0.02
    actor_lr: 1.0e-3
    critic_lr: 1.0e-3
    alpha_lr: 1.0e-3
    init_alpha: 0.1
    learnable_temperature: true
    normalize_input: true
    # rl_games keeps the temperature above 0.01, which at scale 1 leaves too much noise to hold still.
    reward_shaper: {scale_value: 5}
