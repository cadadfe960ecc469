# Each study writes results/NAME/table.parquet, figure.png and figure.pdf. Start them with: sbmlimits run
# A list or a range is an axis, and a study is the product of its axes. Points already computed are reused.
seed: 1
studies:
  predicted:
    analysis: evolution  # or exit, j_fit, threshold, bottleneck, simulation, plan, mdl_bounds, mdl
    model: symmetric  # or hidden (lambda, fraction), planted (groups, c), blocks (sizes, affinity)
    mu: {from: 0.5, to: 6, step: 0.1}  # both ends included; or {from, to, count, log: true}
    degree: 20  # without it: the limit of unbounded degree
    alpha: 0.2  # a revealed label is wrong this often
    epsilon: [0.05, 0.2, 0.5]  # this share of labels is revealed
    plot: {title: Predicted error, log_y: false}

  checked:
    analysis: simulation
    model: symmetric
    mu: [1, 2, 3, 4, 5]
    degree: 20
    alpha: 0.2
    epsilon: 0.2
    n: 2e4
    replicates: 4
