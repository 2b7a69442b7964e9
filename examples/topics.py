"""Topics from text: fit tf-idf counts, read each topic, and place a new document."""

from sklearn.feature_extraction.text import TfidfVectorizer

import partwise as pw

documents = [
    "Knead the dough, then let the dough rise with the yeast.",
    "Bread dough needs flour, water, salt and yeast.",
    "Bake the dough in a hot oven until the bread is brown.",
    "Dust the dough with flour before it goes in the oven.",
    "The moon follows an orbit around our planet.",
    "A telescope shows each planet along its orbit.",
    "The comet left its orbit and passed the moon.",
    "Through a telescope, the orbit of a comet looks narrow.",
    "Sow the seeds in damp soil and cover them with compost.",
    "Roots spread quickly in loose soil.",
    "Compost feeds the soil, and the soil feeds the roots.",
    "Seeds sprout once the soil is warm.",
]
vectorizer = TfidfVectorizer(stop_words="english", min_df=2)
model = pw.NMF(3, beta_loss="kullback-leibler", random_state=0)
codes = model.fit_transform(vectorizer.fit_transform(documents))

topics = model.top_features(4, names=vectorizer.get_feature_names_out())
typical = model.top_samples(codes, 1, names=documents)
for share, words, (document,) in zip(model.shares_, topics, typical, strict=True):
    print(f"{share:4.0%}  {', '.join(words)}: {document}")

new = model.transform(vectorizer.transform(["Is there soil on the moon? A telescope may tell."]))[0]
print(
    "A new document:",
    {words[0]: f"{amount / new.sum():.0%}" for words, amount in zip(topics, new, strict=True)},
)
