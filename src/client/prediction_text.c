// The texts over whose prefixes models are compared. They were written for infermeter, so no
// earlier model has seen them. Each has several subjects, since a quick bench uses little more than
// the first. They are short, since a step of decode slows with depth. Changing them makes new
// predictions incomparable with recorded ones.
#include "client/predictions.h"

// NOLINTBEGIN(bugprone-suspicious-missing-comma)
const char *const PREDICTION_TEXTS[] = {
    "The harbour at Wenlow freezes over for about six weeks in most winters, and the people who "
    "live along the quay have learned to plan their year around it. In November the boats are "
    "hauled up the slip one after another, scraped clean and covered with canvas. Nobody hurries, "
    "because there is nothing to be gained by finishing first. "
    "Water is unusual among common liquids in that it expands when it turns solid. As it cools, "
    "the molecules settle into an open lattice that takes up more room than the same mass did "
    "before. This is why ice floats, why pipes burst in a cold house, and why a deep lake can "
    "shelter fish under its frozen surface until spring. "
    "Marta had promised her brother that she would not open the letter, but by the third evening "
    "it had moved from the drawer to the kitchen table. What harm could it do? She held it up to "
    "the lamp, saw nothing except the shadow of a folded page, and put it down again just as "
    "someone knocked at the back door. "
    "A program that reads a large file should avoid loading all of it into memory at once. The "
    "usual approach is to process one block at a time, keep only a running total, and report any "
    "error together with the line on which it occurred. If the job is interrupted, it can then "
    "resume from the last position that was saved.",

    "To make the soup, soften two onions in butter over a low heat, then add the carrots, a bay "
    "leaf and enough stock to cover them. Let the pot simmer for half an hour. Taste it before "
    "you add any salt, since some kinds of stock contain plenty already, and serve it with bread "
    "that has been toasted on one side. "
    "The council voted on Tuesday to delay the new bridge by a year, citing the rising cost of "
    "steel and a shortage of skilled workers. Opponents of the decision argued that waiting would "
    "only make the project more expensive. A spokesman for the mayor said that a revised budget "
    "would be published before the end of the month. "
    "Long before there were reliable clocks at sea, a navigator could find his latitude from the "
    "height of the sun at noon, but he had no good way to tell how far east or west he had "
    "travelled. Ships therefore sailed to the right parallel and followed it until land appeared, "
    "a habit that was well known to pirates. "
    "When a central bank raises interest rates, borrowing becomes dearer for households and firms "
    "alike. Some purchases are postponed, demand weakens, and prices tend to rise more slowly "
    "than they otherwise would. The difficulty is that these effects arrive after a long and "
    "uncertain delay, so policy must rest on forecasts that often prove wrong.",

    "I started running in my forties, mostly because my doctor had stopped being polite about it. "
    "For the first few weeks I hated every step. Then one morning I noticed that I had gone past "
    "the old railway station without once thinking about my legs, and I have been a little smug "
    "about the whole business ever since. "
    "Suppose that there were only finitely many prime numbers. Multiply them all together and add "
    "one. The result leaves a remainder when it is divided by any prime on the list, so either it "
    "is prime itself or it has a factor that we missed. In both cases the list was incomplete, "
    "which contradicts the assumption. "
    "The tenant shall keep the property in good repair and shall not make any alteration without "
    "the written consent of the owner. Either party may end this agreement by giving two months "
    "of notice. The deposit will be returned within thirty days, less the reasonable cost of "
    "putting right any damage beyond normal wear. "
    "Honey bees tell each other where to find flowers by dancing on the wall of the hive. The "
    "angle of the dance gives the direction relative to the sun, while its length indicates the "
    "distance. Other workers follow the dancer in the dark, pick up the scent that clings to her "
    "body, and fly out to search for themselves.",

    "Most colds get better without treatment in a week or so. Rest, warm drinks and a mild "
    "painkiller can ease the symptoms, but antibiotics have no effect on a virus. You should ask "
    "for medical advice if the fever lasts longer than three days, if breathing becomes "
    "difficult, or if the patient is very young or very old. "
    "The second half began badly for the visitors, who lost their captain to a twisted ankle and "
    "gave away a penalty five minutes later. Yet they kept their shape, waited for a mistake, and "
    "were rewarded when a hopeful cross slipped through the hands of the keeper. The home crowd "
    "left in silence. "
    "Critics have never agreed about the last movement of the symphony. Some hear in it a triumph "
    "won after long struggle; others find the cheerfulness forced, as though the composer were "
    "smiling on command. He left no explanation, and when a student once asked him what it meant, "
    "he sat down at the piano and played it again. "
    "Thank you for your message, and please accept our apologies for the late delivery. We have "
    "traced the parcel to a depot in the north, where it was held because the label had been "
    "damaged by rain. A replacement will be sent tomorrow at no extra charge, and you are welcome "
    "to keep the original if it ever turns up.",

    NULL};
// NOLINTEND(bugprone-suspicious-missing-comma)
