# Writes answers.csv: base R's results on the example data. Run from the project's root with Rscript.
library(splines)
d <- read.csv("examples/diabetes.csv")
d$band <- letters[d$age %/% 10]
d$site <- paste0("s", (seq_len(nrow(d)) * 7) %% 9)
d$high <- as.integer(d$progression > 150)
formulas <- c(
  "progression ~ ns(bmi, 4) + poly(bp, 3)", "progression ~ ns(bmi, 1) + ns(age, 2)",
  "progression ~ center(bmi) * scale(bp) + I(center(age)^2)", "progression ~ site * bmi",
  "progression ~ bmi:site", "progression ~ 0 + site + bmi", "progression ~ 0 + bmi + factor(sex):site",
  "progression ~ factor(sex)/site", "progression ~ factor(sex):site", "progression ~ (bmi + site + factor(sex))^2",
  "progression ~ poly(bmi, 2) * factor(sex)", "progression ~ site * poly(bmi, 2)", "progression ~ band * factor(sex) * bp",
  "sqrt(progression) ~ log2(bmi) + exp(s5/10) + abs(age - 50) + log1p(s4) + I(1/bp)",
  "progression ~ poly(bmi, 3, raw=TRUE) + offset(2 * bp)", "progression ~ site + band + bmi:bp"
)
out <- NULL
add <- function(case, what, values) out <<- rbind(out, data.frame(case, what, value = sprintf("%.15g", values)))
new <- transform(d[c(3, 50, 7), ], bmi = c(10, 26, 55))
# R would centre new rows on their own mean, so the fitted rows' means are written in.
center <- function(x) x - mean(d[[deparse(substitute(x))]])
for (f in formulas) {
  m <- lm(as.formula(f), d)
  add(f, "estimate", coef(m)); add(f, "std_error", sqrt(diag(vcov(m))))
  add(f, "se_fit", suppressWarnings(predict(m, new, se.fit = TRUE))$se.fit); add(f, "fit", suppressWarnings(predict(m, new)))
  add(f, "sum_sq", anova(m)[["Sum Sq"]])
}
tukey <- TukeyHSD(aov(progression ~ band, d))$band
for (k in 1:4) add("tukey", c("estimate", "ci_low", "ci_high", "p_value")[k], tukey[, k])
g <- glm(high ~ bmi + site + bp, binomial, d, control = glm.control(epsilon = 1e-14))
g <- update(g, start = coef(g))
add("logistic", "type1", anova(g)$Deviance[-1]); add("logistic", "type2", drop1(g, test = "LRT")$LRT[-1])
add("logistic", "leverage", hatvalues(g)[1:5]); add("logistic", "cooks_d", cooks.distance(g)[1:5])
add("logistic", "standardized", rstandard(g)[1:5]); add("logistic", "studentized", rstudent(g)[1:5])
p <- predict(g, new, type = "response", se.fit = TRUE); add("logistic", "fit", p$fit); add("logistic", "se_fit", p$se.fit)
w <- lm(progression ~ bmi + bp, d, weights = age)
add("weighted", "dfbetas", dfbetas(w)[1:5, "bmi"])
write.csv(out, "tests/data/models/answers.csv", row.names = FALSE)
