/* Three closed loops as one would write them for speed: across seeds, with no check of faults or ranges.
 * `world` is [step][column][seed], and holds what no law can change. `k` holds the law's constants. */

#define SEEDS 100
#define EACH for (int i = 0; i < SEEDS; i++)

static inline double clamp(double x, double low, double high) {
    x = x < low ? low : x;
    return x > high ? high : x;
}

void autoscaler(const double world[restrict][2][SEEDS], const double *restrict k, double *restrict score) {
    double backlog[SEEDS] = {0}, ready[SEEDS], waiting[SEEDS] = {0}, fleet[SEEDS] = {0};
    EACH ready[i] = 10;
    for (int t = 0; t < 600; t++) EACH {
        double seen = world[t][0][i], arrivals = world[t][1][i];
        double replicas = clamp(k[0] * seen + k[1] * backlog[i] - k[2] * ready[i] + k[3], 1, 60);
        waiting[i] += backlog[i];
        fleet[i] += replicas;
        backlog[i] = clamp(backlog[i] + arrivals - 20 * ready[i], 0, 20000);
        ready[i] += 0.2 * (replicas - ready[i]);
    }
    EACH score[i] = waiting[i] / 600 / 100 + 0.1 * fleet[i] / 600;
}

void heater(const double world[restrict][1][SEEDS], const double *restrict k, double *restrict score) {
    double temp[SEEDS], pipe1[SEEDS], pipe2[SEEDS], pipe3[SEEDS], sum[SEEDS] = {0}, miss[SEEDS] = {0};
    EACH temp[i] = 100, pipe1[i] = pipe2[i] = pipe3[i] = 45;
    for (int t = 0; t < 400; t++) EACH {
        double error = 100 - temp[i], load = world[t][0][i];
        double power = clamp(k[0] + k[1] * error + sum[i], 0, 100);
        miss[i] += __builtin_fabs(error);
        sum[i] += k[2] * error;
        temp[i] += 0.1 * (pipe3[i] - load) - 0.005 * (temp[i] - 100);
        pipe3[i] = pipe2[i], pipe2[i] = pipe1[i], pipe1[i] = power;
    }
    EACH score[i] = miss[i] / 400;
}

void lostsales(const double world[restrict][1][SEEDS], const double *restrict k, double *restrict score) {
    double stock[SEEDS], pipe0[SEEDS], pipe1[SEEDS], pipe2[SEEDS], cost[SEEDS] = {0};
    EACH stock[i] = 9, pipe0[i] = pipe1[i] = 5, pipe2[i] = 4;
    for (int t = 0; t < 1000; t++) EACH {
        double left = stock[i] - world[t][0][i], lost = left < 0 ? -left : 0;
        double order = __builtin_rint(clamp(k[0] - k[1] * stock[i] - (pipe0[i] + pipe1[i] + pipe2[i]), 0, 20));
        left = left < 0 ? 0 : left;
        cost[i] += left + 9 * lost;
        stock[i] = left + pipe0[i];
        pipe0[i] = pipe1[i], pipe1[i] = pipe2[i], pipe2[i] = order;
    }
    EACH score[i] = cost[i] / 1000;
}
