"""
From a raw customer table to named segments
===========================================

A simulated CSV export has numbers in different units, amounts and dates as text, categories,
missing values and an id. Sex and region are independent of the segments, and would split each
segment under plain one-hot encoding.
"""

import io

import numpy as np
import pandas as pd
from matplotlib import pyplot
from sklearn.metrics import adjusted_rand_score

from sklearn_modularity import ModularityClustering, describe_clusters

rng = np.random.default_rng(0)


def generate_customers(row_count, first_id):
    """Return a table with 2% missing values, and the true segment of each row."""
    segment = rng.choice(4, row_count, p=[0.4, 0.3, 0.2, 0.1])
    plans = np.array(["basic", "family", "basic", "pro"])
    days = rng.normal(np.array([200, 900, 2500, 1200])[segment], 150).clip(0).astype("m8[D]")
    table = pd.DataFrame(
        {
            "age": rng.normal(np.array([24, 41, 67, 45])[segment], 6).round(),
            "spend": rng.normal(np.array([30, 90, 50, 220])[segment], 10).round(2),
            "visits": rng.poisson(np.array([14, 5, 2, 12])[segment]),
            "plan": plans[segment],
            "joined": np.datetime64("2024-01-01") - days,
            "sex": rng.choice(["f", "m"], row_count),
            "region": rng.choice(["north", "east", "south", "west"], row_count),
        }
    )
    table = table.mask(rng.random(table.shape) < 0.02)
    table["id"] = first_id + np.arange(row_count)
    table["spend"] = table["spend"].map("${:,.2f}".format, na_action="ignore").fillna("?")
    return pd.read_csv(io.StringIO(table.to_csv(index=False, date_format="%d/%m/%Y"))), segment


# %%
# Request three to eight segments, none under 2% of the customers.
customers, segment = generate_customers(3000, first_id=1)
constraints = {"min_clusters": 3, "max_clusters": 8, "min_cluster_size": 0.02}
model = ModularityClustering(constraints=constraints, reject=0.02).fit(customers)
print(pd.Series(model.preparation_.decisions_).to_string())
print(f"\nAdjusted Rand index to the segments: {adjusted_rand_score(segment, model.labels_):.3f}")

# %%
# Check that no single column drives the segments.
print(pd.Series(model.feature_importances_, customers.columns).round(2).to_string())

# %%
# Describe the segments, and name each by its most distinctive feature.
description = describe_clusters(customers, model.labels_)
print(description)
segment_names = (
    description.to_frame().groupby("cluster")["text"].first().str.split(", others").str[0]
)
segment_names[-1] = "fits no segment"
description.plot()
pyplot.show()

# %%
# Label next month's customers, of whom the first is an outlier.
new_customers, _ = generate_customers(500, first_id=3001)
new_customers.loc[0, ["spend", "plan"]] = "$5,000.00", "enterprise"
new_customers["segment"] = segment_names[model.predict(new_customers)].to_numpy()
print(new_customers["segment"].value_counts().to_string())
print("The first new customer", new_customers["segment"][0])
