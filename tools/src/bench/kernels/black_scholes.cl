// The normal distribution, by formula 26.2.17 of Abramowitz and Stegun.
float normal(float x) {
    float t = 1.0f / (1.0f + 0.2316419f * fabs(x));
    float sum = t * (0.31938153f + t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
    float tail = 0.39894228f * exp(-0.5f * x * x) * sum;
    return x > 0.0f ? 1.0f - tail : tail;
}

kernel void price(global const float *spots, global const float *strikes, global const float *years,
                  global float2 *prices, float rate, float volatility) {
    size_t i = get_global_id(0);
    float spot = spots[i], strike = strikes[i], time = years[i];
    float spread = volatility * sqrt(time);
    float d1 = (log(spot / strike) + (rate + 0.5f * volatility * volatility) * time) / spread;
    float n1 = normal(d1), n2 = normal(d1 - spread);
    float discounted = strike * exp(-rate * time);
    prices[i] = (float2)(spot * n1 - discounted * n2, discounted * (1.0f - n2) - spot * (1.0f - n1));
}
